# Checks submitted entries, and publishes the board on GitHub Pages.
# Never add --verify here: it runs an entry's code.
name: leaderboard

on:
  pull_request:
    paths: [reports/board/**]
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      # The program comes from the base branch. The pull request gives only data.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: base
          persist-credentials: false
      - uses: actions/checkout@v4
        with:
          path: proposed
          fetch-depth: 2
          persist-credentials: false
      - name: Only a maintainer changes the suite, the marks or an existing entry
        if: ${{ !contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.pull_request.author_association) }}
        working-directory: proposed
        run: |
          changed=$(git -c core.quotePath=false diff --name-only --no-renames HEAD^1 HEAD -- reports/board | cut -d/ -f1-4 | sort -u)
          if [[ ! $changed =~ ^reports/board/entries/[^/[:space:]]+$ ]]; then
            echo "Add one folder to reports/board/entries, and change nothing else in reports/board."
            exit 1
          elif git cat-file -e "HEAD^1:$changed" 2>/dev/null; then
            echo "That entry exists. Choose a new name, or ask a maintainer to replace yours."
            exit 1
          fi
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install ./base
      - run: speakerbench leaderboard proposed/reports/board --out site
      - uses: actions/upload-artifact@v4
        with:
          name: preview
          path: site

  publish:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: read
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install .
      - run: speakerbench leaderboard reports/board --out site
      - uses: actions/upload-pages-artifact@v3
        with:
          path: site
      - id: deploy
        uses: actions/deploy-pages@v4
