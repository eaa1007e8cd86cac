"""The bundled experiments; installed as `bearingjax.configs`."""
