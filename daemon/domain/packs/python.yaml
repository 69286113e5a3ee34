commands:
  - id: ruff
    description: Lint with ruff
    argv: [ruff, check, --no-fix, --output-format, json, --output-file, "{report}", .]
    parser: ruff
    paths: ["*.{py,pyi,ipynb}", pyproject.toml, ruff.toml, .ruff.toml]
    roles: [correctness, security, architecture]
    projectTools: true
    onReview: true
    onEdit: true
  # The whole project, since a change may break a file that it does not touch.
  - &mypy
    id: mypy
    description: Check types with mypy
    argv: [mypy, --output, json]
    parser: mypy
    when:
      - { file: pyproject.toml, contains: "\nfiles = " }
      - { file: mypy.ini, contains: "\nfiles = " }
    paths: ["*.{py,pyi}", pyproject.toml, mypy.ini]
    roles: [correctness, architecture]
    projectTools: true
    onReview: true
    onEdit: true
    timeoutSeconds: 900
  - <<: *mypy
    argv: [mypy, --output, json, .]
    when: []
  - id: pytest
    description: Run the tests with pytest
    argv: [pytest, -q, --continue-on-collection-errors, --maxfail=0, "--junitxml={report}"]
    env: { PYTHONPATH: . }
    parser: junit
    paths: ["*.py", pyproject.toml, pytest.ini, setup.cfg, "requirements*.txt", tests/]
    roles: [correctness, test]
    projectTools: true
    onReview: true
    timeoutSeconds: 1800
  - id: reproduce
    description: Run one new pytest file
    argv: [pytest, -q, "--junitxml={report}", "{reproduction}"]
    env: { PYTHONPATH: . }
    parser: junit
    reproduction: test_*.py
    projectTools: true
