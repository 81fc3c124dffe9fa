import itertools

from django.contrib.auth.models import Group
from django.http import HttpResponse, StreamingHttpResponse
from django.urls import path

from project.urls import urlpatterns as project_urls
from tests.project.drill.work import note, record, scheduler, work


def schedule(request, key):
    scheduler.after(key, 0.05, record)
    return HttpResponse("scheduled")


def do_work(request, name):
    work(name)
    return HttpResponse(f"{Group.objects.count()} groups")


def endless(request):
    def lines():
        try:
            for number in itertools.count():
                yield f"{number} of {Group.objects.count()}".ljust(10_000) + "\n"
        finally:
            note("stream closed")

    return StreamingHttpResponse(lines())


def large(request):
    return StreamingHttpResponse(f"{number:999}\n" for number in range(20_000))


def broken(request):
    return StreamingHttpResponse(f"{1 / number}".ljust(100_000) for number in (2, 1, 0))


urlpatterns = [
    path("drill/large", large),
    path("drill/broken", broken),
    path("drill/schedule/<key>", schedule),
    path("drill/work/<name>", do_work),
    path("drill/endless", endless),
    *project_urls,
]
