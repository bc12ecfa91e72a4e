# docker build -t context-bench:0.3.0 .
FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /context-bench ./cmd/context-bench

# Debian, so that an image made from this one can install the programs that --exec runs.
FROM debian:trixie-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /context-bench /usr/local/bin/
RUN useradd --create-home --uid 1000 bench && install -d -o bench /bench
USER 1000
WORKDIR /bench
ENTRYPOINT ["context-bench"]
