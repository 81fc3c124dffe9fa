"""Production insists on HTTPS, except for a request to this machine by a loopback name."""

from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, HttpResponseBadRequest, HttpResponsePermanentRedirect
from django.http.request import split_domain_port

Handler = Callable[[HttpRequest], HttpResponse]


def require_https(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            host = request.get_host()
        except DisallowedHost:
            return HttpResponseBadRequest(
                "This host name is not in ALMANAC_ALLOWED_HOSTS.\n", content_type="text/plain"
            )
        if request.is_secure():
            return get_response(request)
        if settings.SECURE_SSL_REDIRECT and split_domain_port(host)[0] not in settings.LOOPBACK_HOSTS:
            # A 301 would turn a POST into a GET, which then seems to have worked.
            secure_url = f"https://{host}{request.get_full_path()}"
            return HttpResponsePermanentRedirect(secure_url, preserve_request=True)
        response = get_response(request)
        for cookie in response.cookies.values():
            cookie["secure"] = ""  # or the client would not send it back
        return response

    return middleware
