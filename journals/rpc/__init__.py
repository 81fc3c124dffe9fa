"""The gRPC sidecar."""

from journals.rpc.sidecar import Sidecar

__all__ = ["Sidecar"]
