FROM node:22-bookworm-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY bin bin
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap ca-certificates tini && rm -rf /var/lib/apt/lists/*
COPY --from=build /build/node_modules /opt/thunderbolt/node_modules
COPY --from=build /build/dist /opt/thunderbolt/dist
RUN mkdir /opt/thunderbolt/bin && ln -s ../dist/thunderbolt.cjs /opt/thunderbolt/bin/thunderbolt
RUN install -d -o node -g node -m 700 /state /workspace
ENV PATH=/opt/thunderbolt/bin:$PATH THUNDERBOLT_HOME=/state
USER node
WORKDIR /workspace
VOLUME /state
HEALTHCHECK --interval=30s --timeout=5s CMD ["thunderbolt", "status", "--check"]
# tini passes signals on, and collects the processes that a command leaves behind.
ENTRYPOINT ["tini", "--", "thunderbolt"]
CMD ["mcp", "--transport", "iroh"]
