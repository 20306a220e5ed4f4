"""The shortcut benchmark: how well `explain` finds planted flaws and `repair` removes them."""
