# yaml-language-server: $schema=../../schema/sweep.schema.json
# Copy this directory beside your repository, and put your own tasks in it.
repo: ../shop
repeats: 2
arms: # the first is the baseline
  - {name: medium, model: claude-opus-5-5, effort: medium}
  - {name: high, model: claude-opus-5-5, effort: high}
  - {name: sol, model: gpt-6.1-sol, effort: high}
tasks:
  - name: cart # a change that was merged: its parent is the base, and its tests are held out
    prompt: cart.md
    check: sh test/cart.sh
    base: cart-fixed~1
    holdout: {from: cart-fixed, paths: [test/]}
  - name: changelog # new work, from HEAD
    prompt: changelog.md
    check: test -s CHANGELOG.md
judge: {profile: reviewer, prompt: criteria.md, repeats: 2}
