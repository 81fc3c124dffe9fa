"""Tokens and who issued them."""

from django.db import models


class Issued(models.Model):
    # Who asked for it, last. Before them come the issuers of the token that they asked with, if any.
    issuers = models.JSONField()

    class Meta:
        abstract = True

    @property
    def issuer(self) -> str:
        return self.issuers[-1]


class TokenOrigin(Issued):
    """Where a REST token came from."""

    token = models.OneToOneField("knox.AuthToken", models.CASCADE, primary_key=True, related_name="origin")

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"issued by {self.issuer}"


class GrpcToken(Issued):
    """What a token for the sidecar claims. It is kept until it expires, so that it can be refused."""

    key = models.CharField(max_length=32, primary_key=True)
    name = models.TextField(blank=True)
    region = models.TextField(blank=True)
    selector = models.TextField(blank=True)
    write = models.BooleanField()
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    revoked = models.BooleanField(default=False)

    class Meta:
        verbose_name = "gRPC token"
        default_permissions = ()

    def __str__(self) -> str:
        return self.key
