# Lints the stacks of a pull request, and posts what they would do to the jobs in the cluster.
# Copy it to .github/workflows/kueuestack.yaml. docs/guides/pull-requests.md has the other steps.
name: KueueStack

on:
  pull_request:
    paths: [kueuestack/stacks/**]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  STACKS: kueuestack/stacks
  # Keep this the same as the operator's version.
  VERSION: v0.2.0
  RELEASES: https://github.com/kueuestack/kueuestack/releases/download

jobs:
  check:
    # The runner must be able to reach the cluster's API server.
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false

    - id: install
      name: Install the plugin
      run: |
        cd "$RUNNER_TEMP"
        arch=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
        archive=kubectl-kueuestack_${VERSION}_linux_$arch.tar.gz
        curl --fail --silent --show-error --location --remote-name-all "$RELEASES/$VERSION/$archive" "$RELEASES/$VERSION/checksums.txt"
        sha256sum --check --ignore-missing checksums.txt
        tar -xzf "$archive" kubectl-kueuestack
        echo "$RUNNER_TEMP" >>"$GITHUB_PATH"

    - id: lint
      name: Lint
      run: kubectl-kueuestack lint --strict --recursive -f "$STACKS"

    - id: plan
      name: Plan
      # A pull request from a fork gets no secret, and may not comment.
      if: github.event.pull_request.head.repo.full_name == github.repository
      env:
        KUBECONFIG_TEXT: ${{ secrets.KUEUESTACK_KUBECONFIG }}
      run: |
        status=0
        printf '%s\n' "${KUBECONFIG_TEXT:?Set the secret KUEUESTACK_KUBECONFIG}" >"$RUNNER_TEMP/kubeconfig"
        kubectl-kueuestack plan --kubeconfig "$RUNNER_TEMP/kubeconfig" --recursive -f "$STACKS" -o markdown >"$RUNNER_TEMP/plan.md" || status=$?
        rm "$RUNNER_TEMP/kubeconfig"
        cat "$RUNNER_TEMP/plan.md" >>"$GITHUB_STEP_SUMMARY"
        exit "$status"

    - id: comment
      name: Post the plan
      # Also after a failure, so that the plan of an earlier commit does not stay.
      if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
      env:
        TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
      run: |
        cd "$RUNNER_TEMP"
        issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues
        marker="<!-- kueuestack plan of $STACKS -->"
        api() { curl --fail --silent --show-error --header "Authorization: Bearer $TOKEN" "$@"; }

        [[ -s plan.md ]] || echo "**KueueStack has no plan for this commit.** The log of the check says why." >plan.md
        # GitHub refuses a comment of more than 65,536 characters.
        jq --null-input --arg marker "$marker" --arg commit "$COMMIT" --rawfile plan plan.md '
          (if ($plan | length) > 60000 then ($plan[:60000] | split("\n")[:-1] | join("\n")) + "\n\nThe summary of the check has the rest.\n" else $plan end) as $text
          | {body: "\($marker)\n\($text)\nFor commit \($commit)."}' >comment.json

        id=$(api "$issues/$NUMBER/comments?per_page=100" |
          jq --arg marker "$marker" 'first(.[] | select(.user.type == "Bot" and (.body | startswith($marker))) | .id)')
        if [[ $id ]]; then
          api --request PATCH --json @comment.json --output /dev/null "$issues/comments/$id"
        else
          api --json @comment.json --output /dev/null "$issues/$NUMBER/comments"
        fi
