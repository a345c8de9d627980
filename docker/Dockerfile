# Airflow with uppsne. Build it from the repository's root, as compose.yaml does.
FROM apache/airflow:3.3.2-python3.11

COPY --chown=airflow:root pyproject.toml README.md /tmp/uppsne/
COPY --chown=airflow:root uppsne_core /tmp/uppsne/uppsne_core
COPY --chown=airflow:root connectors /tmp/uppsne/connectors
# The image's own pins, and not ours, which would lift libraries from under the packages that it holds.
RUN pip install --no-cache-dir --constraint "${HOME}/constraints.txt" "/tmp/uppsne[airflow,s3]" \
    && pip check
RUN rm -rf /tmp/uppsne \
    && mkdir -p /opt/airflow/uppsne-state \
    && chmod g+rwX /opt/airflow/uppsne-state

# Compiled kernels are kept beside the state, so that a new container does not compile them again.
ENV NUMBA_CACHE_DIR=/opt/airflow/uppsne-state/.numba
