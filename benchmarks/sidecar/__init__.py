"""The sidecar beside a Gazette broker, and beside a bare grpcio server."""
