# onmt_server for a CPU. From the checkout's root:
#
#   docker build -f deploy/Dockerfile -t onmt .
#   docker run -p 127.0.0.1:5000:5000 -v onmt:/var/lib/onmt -e ONMT_API_KEYS --stop-timeout 120 \
#     onmt -model google-t5/t5-small
#
# To be called by its container's name, it needs that in -allowed_hosts.
FROM mambaorg/micromamba:2-debian12-slim AS build
USER root
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
COPY . /source
RUN make -C /source install FLAVOR=cpu PREFIX=/opt/onmt

FROM debian:12-slim
# curl is for the health check, and its library for models by name.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates curl \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --system --create-home --home-dir /var/lib/onmt onmt
COPY --from=build /opt/onmt /opt/onmt
ENV PATH=/opt/onmt/bin:$PATH
USER onmt
WORKDIR /var/lib/onmt
VOLUME /var/lib/onmt
EXPOSE 5000
HEALTHCHECK --start-period=10m CMD ["curl", "--fail", "--silent", "http://127.0.0.1:5000/health"]
ENTRYPOINT ["onmt_server", "-ip", "0.0.0.0"]
