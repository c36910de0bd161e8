from django import forms


class ListQuery(forms.Form):
    after = forms.UUIDField(required=False)


class TrajectoryQuery(forms.Form):
    start = forms.IntegerField(min_value=0, max_value=2**31 - 1, required=False)
