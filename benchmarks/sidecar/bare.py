"""The most that grpcio can do: a server that replays recorded messages, with no token check or database."""

import asyncio
import pickle
import sys
from pathlib import Path

import grpc


async def serve(address: str, answers: dict[bytes, list[bytes]]) -> None:
    async def replay(request: bytes, context: grpc.aio.ServicerContext[bytes, bytes]) -> None:
        for message in answers[request]:
            await context.write(message)

    methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        "ListV2": grpc.unary_stream_rpc_method_handler(replay)
    }
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler("protocol.Journal", methods)])
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1], pickle.loads(Path(sys.argv[2]).read_bytes())))
