# Both CLIs may edit files and run any command, so run the sweep in a container or on a spare machine.
llm:
  provider: claude-cli
  model: claude-opus-5-5
  permissionMode: bypassPermissions
  allowGitAndNetwork: true
  providers:
    codex-cli: {model: gpt-6.1-sol}
  profiles:
    reviewer: {model: claude-sonnet-5-5, effort: high}
