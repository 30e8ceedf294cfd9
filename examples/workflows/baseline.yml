# Measures a new baseline on the default branch, and proposes it in a pull request. Review its diff:
# a case that passes less often than before becomes the new normal once it is merged.
# The repository's settings must let Actions create pull requests.
name: Baseline

on:
  schedule:
    - cron: "43 4 1 * *"
  workflow_dispatch:

permissions: {}

concurrency: baseline

jobs:
  gate:
    if: github.ref_name == github.event.repository.default_branch || github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 130 # above `wait`, so that "Re-run failed jobs" can continue an unfinished run
    permissions:
      contents: write # to push the proposal's branch
      pull-requests: write # to open it
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/agent-gate@REF
        env:
          AGENT_KEY: ${{ secrets.AGENT_KEY }}
        with:
          suite: suites
          target: staging
          sandbox: https://staging.example.com
          measure: true
          wait: 2h
      - name: Propose it
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: gate-baseline-${{ github.run_id }}-${{ github.run_attempt }}
        run: |
          git add gate.baseline.json
          git diff --cached --quiet && exit 0
          git switch --create "$BRANCH"
          git -c user.name="Agent Gate" -c user.email=agent-gate@localhost commit --message="Measure the baseline again"
          gh auth setup-git
          git push origin "$BRANCH"
          head -c 60000 gate-results/summary.md | gh pr create --head "$BRANCH" --title "Measure the baseline again" --body-file -
