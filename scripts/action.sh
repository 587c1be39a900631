#!/usr/bin/env bash
# The GitHub Action's work. Takes the Python that has prespec; action.yml sets the rest. Runs nothing from the checkout.
set -euo pipefail

python=$1
body="$RUNNER_TEMP/prespec-review.md"
cd "$GITHUB_WORKSPACE"
cd -- "${CHECKOUT:-.}"

known() { git rev-parse --verify --quiet --end-of-options "$1^{commit}" >/dev/null; }
# Git's own words could name a stranger's branch, so they stay out of the log.
fetch() { git fetch --quiet --no-tags --no-recurse-submodules "$@" >/dev/null 2>&1; }

base=${BASE:-}
if [ -z "$base" ] && [ -n "${GITHUB_BASE_REF:-}" ]; then
  base="origin/$GITHUB_BASE_REF"
elif [ -z "$base" ] && [[ ${BEFORE:-} =~ [1-9a-f] ]]; then # all zeros on the first push of a branch
  base=$BEFORE
fi

if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
  fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*' "$(git rev-parse HEAD)" ||
    echo "::warning::The history could not be fetched. Give actions/checkout 'fetch-depth: 0'."
fi
if [ -n "$base" ] && ! known "$base"; then
  if known "origin/$base"; then
    base="origin/$base"
  elif fetch -- origin "${base#origin/}"; then
    base=$(git rev-parse FETCH_HEAD)
  fi
fi

rm -f "$body"
status=0
env -u GH_TOKEN "$python" -I -X utf8 -m prespec review "--base=$base" --format github --markdown "$body" \
  2>"$body.log" || status=$?
# An error may name a file of the pull request, which must not read as a command to the runner.
LC_ALL=C tr -cd '\n -~' <"$body.log" | sed 's/#\[/# [/g; s/::/: :/g' >&2
if [ ! -f "$body" ]; then # so that an earlier "No objection" does not stand
  printf '%s\n' '<!-- prespec review -->' '## prespec: The review could not run. See the log of the job.' >"$body"
fi
cat "$body" >>"$GITHUB_STEP_SUMMARY"

comment() {
  local issues="repos/$GITHUB_REPOSITORY/issues" author own
  # A workflow's token may not ask who it is.
  author=$(gh api user --jq .login) || author='github-actions[bot]'
  own=$(AUTHOR=$author MARKER=$(head -n 1 "$body") gh api --paginate "$issues/$PULL_REQUEST/comments" \
    --jq '.[] | select(.user.login == env.AUTHOR and (.body | startswith(env.MARKER))) | .id') || return
  if [ -n "$own" ]; then
    gh api --method PATCH "$issues/comments/${own%%$'\n'*}" --field "body=@$body"
  elif ! grep -qxF '## prespec: No spec or record changed.' "$body"; then
    gh api --method POST "$issues/$PULL_REQUEST/comments" --field "body=@$body"
  fi
}

if [ "${COMMENT:-}" = true ] && [ -n "${PULL_REQUEST:-}" ]; then
  comment >/dev/null 2>&1 ||
    echo "::notice::No comment was left: the token may not write here, as on a fork. The review is in the job summary."
fi
exit "$status"
