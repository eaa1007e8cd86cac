import sys

from bearingjax.cli.main import main

sys.exit(main())
