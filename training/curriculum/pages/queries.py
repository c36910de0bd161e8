"""What a page's address may say."""

from django import forms

from training.curriculum.pages import heatmaps

ONLY = {"flat": "Flat ones", "failed": "With a failed episode"}


def _step() -> forms.IntegerField:
    return forms.IntegerField(min_value=0, max_value=2**31 - 1, required=False)


class StepQuery(forms.Form):
    step = _step()
    reason = forms.CharField(required=False)


class SpanQuery(forms.Form):
    first = _step()
    last = _step()

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if first is not None and last is not None and last < first:
            self.add_error("last", "It is before `first`.")


class OverviewQuery(SpanQuery):
    show = forms.ChoiceField(choices=[(name, name) for name in heatmaps.SHOWN], required=False)
    sort = forms.ChoiceField(choices=[(name, name) for name in heatmaps.SORTS], required=False)
    q = forms.CharField(max_length=200, required=False)


class GroupsQuery(SpanQuery):
    environment = forms.CharField(max_length=1000, strip=False, required=False)
    task = forms.CharField(max_length=1000, strip=False, required=False)
    only = forms.ChoiceField(choices=ONLY.items(), required=False)
