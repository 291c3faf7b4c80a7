# docker build -t myofield .    For a GPU, add --build-arg EXTRAS='[tensorrt]'
FROM python:3.12-slim AS build
ARG EXTRAS=
COPY . /source
RUN python -m venv /opt/myofield && /opt/myofield/bin/pip install --no-cache-dir "/source${EXTRAS}"

FROM python:3.12-slim
COPY --from=build /opt/myofield /opt/myofield
ENV PATH=/opt/myofield/bin:$PATH
RUN useradd --create-home --uid 10001 myofield && install -d -o myofield -m 770 /run/myofield
USER myofield
# Mount /run/myofield to reach the socket. If the server listens elsewhere, replace the check.
HEALTHCHECK --start-period=2m CMD ["myofield", "describe", "unix:/run/myofield/myofield.sock"]
ENTRYPOINT ["myofield"]
CMD ["serve", "--listen", "unix:/run/myofield/myofield.sock"]
