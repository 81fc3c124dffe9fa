from django.contrib.auth.decorators import login_required
from django.urls import include, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView
from rest_framework.authentication import SessionAuthentication
from rest_framework.permissions import IsAuthenticated

from journals import api
from journals.api.authentication import BearerToken
from journals.api.endpoint import Handler, Unknown
from journals.api.errors import respond
from journals.subjects import declared_in

app_name = "api"


class _Schema(SpectacularAPIView):
    authentication_classes = [BearerToken, SessionAuthentication]
    permission_classes = [IsAuthenticated]

    def get_exception_handler(self) -> Handler:
        return respond


class _Docs(SpectacularSwaggerView):
    url_name = "api:schema"


urlpatterns = [
    path(
        "v1/regions/<str:region>/", include([each for some in declared_in(api, "IN_REGION") for each in some])
    ),
    path("v1/", include([each for some in declared_in(api, "AT_ROOT") for each in some])),
    path("schema/", _Schema.as_view(), name="schema"),
    path("docs/", login_required(_Docs.as_view(), login_url="admin:login"), name="docs"),
    re_path("", Unknown.as_view()),
]
