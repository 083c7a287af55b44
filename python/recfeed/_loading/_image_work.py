"""The user's steps and mix, translated into ours."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from .. import _arguments as takes
from .._mix import Mix
from .._translate import Recipe, translate, translate_mix
from ..transforms._ratio import with_ratio_kept_before_crops


def recipe_of(place: str, steps: object) -> Recipe:
    recipe = translate(place, steps)
    return replace(recipe, steps=with_ratio_kept_before_crops(recipe.steps))


def _translate_views(views: object) -> dict[str, Recipe]:
    kind = takes.Kind("a list or a dict of lists of steps", takes.items_of)
    named = views.items() if isinstance(views, Mapping) else enumerate(kind.take("views", views))
    return {repr(key): recipe_of(f"views[{key!r}]", steps) for key, steps in named}


def follow_recipes(recipes: list[Recipe], spec: dict[str, Any], has_default_dtype: bool) -> None:
    """Gives the batch the dtype and the channels that the library's steps would have given."""
    dtypes, greys = {recipe.dtype or spec["dtype"] for recipe in recipes}, {recipe.is_grey for recipe in recipes}
    if len(greys) > 1 or (has_default_dtype and len(dtypes) > 1):
        raise ValueError("the views end in different dtypes or numbers of channels, but a batch has one of each")
    if has_default_dtype and dtypes:
        spec["dtype"] = dtypes.pop()
    if True in greys:
        spec["channels"] = 1


class Work(NamedTuple):
    """What the user's steps and mix come to at one moment. They may change those objects between epochs."""

    recipe: Recipe | None
    views: dict[str, Recipe] | None
    mix: Mix | None

    @classmethod
    def of(cls, transforms: object, views: object, mix: object) -> "Work":
        return cls(
            None if transforms is None else recipe_of("transforms", transforms),
            None if views is None else _translate_views(views),
            None if mix is None else translate_mix(mix),
        )
