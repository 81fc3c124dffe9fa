# From the repository's root: docker build -f deploy/Dockerfile -t almanac .
FROM python:3.11-slim AS build
RUN python -m venv /opt/almanac
COPY requirements.txt /source/
RUN /opt/almanac/bin/pip install --no-cache-dir -r /source/requirements.txt
COPY . /source
RUN /opt/almanac/bin/pip install --no-cache-dir --no-deps /source

FROM python:3.11-slim
COPY --from=build /opt/almanac /opt/almanac
RUN useradd --uid 10001 --create-home almanac
USER 10001
WORKDIR /home/almanac
ENV PATH=/opt/almanac/bin:$PATH \
    ALMANAC_HTTP_ADDRESS=0.0.0.0:8000 \
    ALMANAC_GRPC_ADDRESS=0.0.0.0:50051
EXPOSE 8000 50051
# The exec form, so that Almanac and no shell receives SIGTERM.
ENTRYPOINT ["almanac"]
CMD ["serve"]
