from bearingjax.registry import option_defaults


def test_a_factory_may_be_annotated_with_names_that_only_a_type_checker_imports():
    def factory(classes: Unimported, width: Unimported = 8): ...  # noqa: F821

    assert option_defaults(factory) == {"width": 8}
