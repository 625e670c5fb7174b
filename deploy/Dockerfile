# From the top of the checkout: docker build -f deploy/Dockerfile -t gwatt:0.1.0 .
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /gwatt
COPY CMakeLists.txt CMakePresets.json ./
COPY bench bench
COPY cmake cmake
COPY include include
COPY packaging packaging
COPY scripts scripts
COPY simulator simulator
COPY src src
RUN scripts/build

FROM ${BASE}
# The names of AMD's and Intel's GPUs. Debian keeps only a package's newest version, so none is pinned.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libdrm-common libssl3 pci.ids \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /gwatt/build/bin/gwatt /gwatt/build/bin/gwatt-probe /usr/local/bin/
# The simulator, for --demo. The loader does not search this directory.
COPY --from=build /gwatt/build/lib/gwatt /usr/local/lib/gwatt
COPY LICENSE /usr/local/share/doc/gwatt/
# NVIDIA's container runtime then adds the host's NVML, and every GPU.
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=utility
USER 65532:65532
EXPOSE 9400
ENTRYPOINT ["gwatt"]
CMD ["serve", "--listen", ":9400", "--web.config.file", "/etc/gwatt/web.yml"]
