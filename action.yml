name: prespec review
description: Review the specs and records that a pull request changes, and say whether PASS got easier.
branding:
  icon: lock
  color: blue

inputs:
  base:
    description: The revision to compare with. By default the pull request's base, or the commit before a push.
    default: ""
  path:
    description: Where the repository is checked out.
    default: "."
  comment:
    description: "`true` keeps one comment on the pull request up to date. Needs `pull-requests: write`."
    default: "false"
  token:
    description: Used for the comment alone.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    # Isolated, and outside the checkout, so that Python imports nothing from the pull request.
    - name: Install prespec
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv prespec-venv
        bin="$PWD/prespec-venv/bin"
        [ -d "$bin" ] || bin="$PWD/prespec-venv/Scripts"
        "$bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"

    - name: Review
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        CHECKOUT: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        BEFORE: ${{ github.event.merge_group.base_sha || github.event.before }}
        COMMENT: ${{ inputs.comment }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        GH_TOKEN: ${{ inputs.comment == 'true' && inputs.token || '' }}
      run: |
        bin="$PWD/prespec-venv/bin"
        [ -d "$bin" ] || bin="$PWD/prespec-venv/Scripts"
        bash "$GITHUB_ACTION_PATH/scripts/action.sh" "$bin/python"
