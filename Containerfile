# Build it in a folder that has the `bursar` binary, such as an unpacked release archive.
ARG BASE=docker.io/library/debian:12-slim
FROM ${BASE}

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/bursar --create-home bursar \
    && mkdir /project
COPY bursar /usr/local/bin/

# The ledger is here. It is what keeps a payment from being made twice, so name this volume.
VOLUME /var/lib/bursar
ENV BURSAR_STATE_DIR=/var/lib/bursar BURSAR_PROJECT=/project
USER 10001
WORKDIR /project
EXPOSE 8402 8403
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8403/healthz"]
ENTRYPOINT ["bursar"]
CMD ["serve", "--http", "0.0.0.0:8402", "--console", "0.0.0.0:8403"]
