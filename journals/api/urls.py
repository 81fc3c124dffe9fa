from django.contrib.auth.decorators import login_required
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView
from rest_framework.authentication import SessionAuthentication
from rest_framework.permissions import IsAuthenticated

from journals.api import (
    access,
    batches,
    browsing,
    history,
    journals,
    operations,
    policies,
    regions,
    selectors,
    transitions,
)
from journals.api.authentication import BearerToken
from journals.api.endpoint import Handler, Unknown
from journals.api.errors import respond

app_name = "api"


class _Schema(SpectacularAPIView):
    authentication_classes = [BearerToken, SessionAuthentication]
    permission_classes = [IsAuthenticated]

    def get_exception_handler(self) -> Handler:
        return respond


class _Docs(SpectacularSwaggerView):
    url_name = "api:schema"


_in_region = [
    path("", regions.OneRegion.as_view()),
    path("pause/", regions.Pause.as_view()),
    path("resume/", regions.Resume.as_view()),
    path("link/accept/", regions.AcceptLink.as_view()),
    path("link/retry/", regions.RetryLink.as_view()),
    path("journals/", journals.Journals.as_view(), name="journals"),
    # A name holds slashes, so nothing can follow it. It never ends in one, so one is dropped.
    re_path(r"^journals/(?P<name>.+?)/?\Z", journals.OneJournal.as_view()),
    path("apply/", batches.Apply.as_view()),
    path("plan/", batches.Plan.as_view()),
    path("export/", batches.Export.as_view()),
    path("counts/", browsing.Counts.as_view()),
    path("labels/", browsing.Labels.as_view()),
    path("labels/values/", browsing.LabelValues.as_view()),
    path("children/", browsing.Children.as_view()),
    path("selectors/", selectors.Selectors.as_view()),
    path("selectors/<str:name>/", selectors.OneSelector.as_view()),
    path("transitions/", transitions.Transitions.as_view()),
    path("transitions/cancel/", transitions.Cancel.as_view()),
    path("transitions/explain/", transitions.Explain.as_view()),
    path("transitions/due/", transitions.Due.as_view()),
    path("transitions/<int:id>/", transitions.OneTransition.as_view()),
    path("transitions/<int:id>/run/", transitions.Run.as_view()),
    path("operations/", operations.Operations.as_view()),
    path("operations/<int:id>/", operations.OneOperation.as_view()),
    path("operations/<int:id>/outcomes/", operations.Outcomes.as_view()),
    path("operations/<int:id>/confirm/", operations.Confirm.as_view()),
    path("operations/<int:id>/stop/", operations.Stop.as_view()),
    path("operations/<int:id>/undo/", operations.Undo.as_view()),
    path("policies/", policies.Policies.as_view()),
    path("policies/<str:name>/", policies.OnePolicy.as_view()),
    path("policies/<str:name>/resume/", policies.Resume.as_view()),
    path("policies/<str:name>/forecast/", policies.SavedForecast.as_view()),
    path("policy-forecast/", policies.DraftForecast.as_view()),
    path("policy-file/", policies.PolicyFile.as_view()),
    path("history/", history.History.as_view()),
    path("history/restore/", history.Restore.as_view()),
    path("history/undo/", history.Undo.as_view()),
]

urlpatterns = [
    path("v1/regions/", regions.Regions.as_view()),
    path("v1/regions/<str:region>/", include(_in_region)),
    path("v1/me/", access.Me.as_view()),
    path("v1/users/", access.Users.as_view()),
    path("v1/users/<str:name>/", access.OneUser.as_view()),
    path("v1/groups/", access.Groups.as_view()),
    path("v1/groups/<path:name>/", access.OneGroup.as_view()),
    path("v1/grants/", access.Grants.as_view()),
    path("v1/grants/<int:id>/", access.OneGrant.as_view()),
    path("v1/tokens/", access.Tokens.as_view()),
    path("v1/tokens/<str:key>/", access.OneToken.as_view()),
    path("v1/grpc-tokens/", access.GrpcTokens.as_view()),
    path("schema/", _Schema.as_view(), name="schema"),
    path("docs/", login_required(_Docs.as_view(), login_url="admin:login"), name="docs"),
    re_path("", Unknown.as_view()),
]
