"""The one trainer: a pure step, mapped over runs, inside a host loop."""
