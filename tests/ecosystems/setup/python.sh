# Poetry, and the wheels from which the tests make their projects' environments.
POETRY="poetry==2.5.4"
PYTHON_WHEELS="pytest==9.2.0 pytest-xdist==3.9.0 django==5.2.20 tox==4.71.1 hatchling==1.33.0 editables==0.6"

python_wheels() {
    # shellcheck disable=SC2086
    .tools/venv/bin/pip wheel --quiet --wheel-dir .tools/python/wheels $PYTHON_WHEELS
    .tools/venv/bin/pip install --quiet --upgrade --no-index --find-links .tools/python/wheels \
        --target .tools/python/packages django tox
}

mkdir -p .tools/python
once python/poetry "$POETRY" python_program python/poetry "$POETRY"
once python/wheels "$PYTHON_WHEELS" python_wheels
