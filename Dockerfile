# The daemon on port 7830, with its model in a volume. See docs/install.md.
ARG BASE=docker.io/library/debian:13-slim

FROM $BASE AS build
WORKDIR /src
COPY tools/install-dependencies tools/
RUN tools/install-dependencies build package
COPY . .
RUN cmake -S . -B build -DTAMIS_BUILD_TESTS=OFF && \
    cmake --build build --parallel "$(nproc)" --target package

FROM $BASE
COPY --from=build /src/build/tamis_*.deb /tmp/
# The package makes a model, whose token would be the same in every container.
RUN apt-get -qq update && \
    apt-get -qq install -y --no-install-recommends /tmp/tamis_*.deb spamc && \
    rm -r /tmp/tamis_*.deb /var/lib/apt/lists/* /var/lib/tamis/spam
COPY packaging/container/tamis.conf /etc/tamis/
COPY packaging/container/start /usr/local/bin/

USER tamis
ENV TAMIS_MODEL=/var/lib/tamis/spam
VOLUME /var/lib/tamis
EXPOSE 7830 7831
HEALTHCHECK CMD ["spamc", "-K", "--dest", "127.0.0.1", "--port", "7830"]
CMD ["start"]
