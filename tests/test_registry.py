import inspect

import bearingjax
from bearingjax.registry import option_defaults


def test_a_factory_may_be_annotated_with_names_that_only_a_type_checker_imports():
    def factory(classes: Unimported, width: Unimported = 8): ...  # noqa: F821

    assert option_defaults(factory) == {"width": 8}


def test_the_public_signatures_can_be_read_though_their_types_are_imported_lazily():
    public = {name: getattr(bearingjax, name) for name in bearingjax.__all__}
    signatures = {name: inspect.signature(one) for name, one in public.items() if inspect.isfunction(one)}
    assert "model" in signatures["diagnose"].parameters and "build" in signatures["register_model"].parameters
