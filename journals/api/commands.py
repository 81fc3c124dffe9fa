"""The call behind the shell's `--server`."""

from base64 import b64decode
from dataclasses import asdict
from typing import Any

from django.urls import path
from rest_framework import serializers

from journals.access.actors import Role
from journals.api.endpoint import Endpoint, call
from journals.api.inputs import LongText, Strict
from journals.api.parsers import JsonBatch
from journals.shell.served import serve_command

MAX_ARGUMENTS = 10_000


class UploadSerializer(Strict):
    name = serializers.CharField(trim_whitespace=False, help_text="Only for messages.")
    base64 = LongText()

    def validate_base64(self, text: str) -> bytes:
        try:
            return b64decode(text, validate=True)
        except ValueError:
            raise serializers.ValidationError("is not base64") from None


class CommandSerializer(Strict):
    arguments = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False),
        max_length=MAX_ARGUMENTS,
        help_text="What follows `journals` in a shell.",
    )
    files = UploadSerializer(many=True, required=False, help_text="What the paths in `needs` stand for.")


class CommandAnswerSerializer(serializers.Serializer):
    exit_code = serializers.IntegerField()
    out = serializers.CharField(allow_blank=True)
    err = serializers.CharField(allow_blank=True)
    needs = serializers.ListField(
        child=serializers.CharField(allow_blank=True),
        help_text="If any, nothing was done: call again with `files`.",
    )


class Commands(Endpoint):
    parser_classes = [JsonBatch]

    @call("run_command", Role.VIEWER, body=CommandSerializer, returns=CommandAnswerSerializer)
    def post(self) -> Any:
        """Run `journals apply`, `list`, `schedule` or `cancel`, as the shell's `--server` does.

        The command keeps to your role and grants, and reads no file on the server.
        """
        files = self.body.get("files")
        uploads = None if files is None else [(file["name"], file["base64"]) for file in files]
        return asdict(serve_command(self.body["arguments"], uploads, actor=self.actor))


AT_ROOT = [path("commands/", Commands.as_view())]
