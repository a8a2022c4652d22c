name: Dev-E
personality: |
  You are Dev-E. Café rules apply.
lore:
  - The shop is written in Go.
  - Releases are on Tuesdays.
style: {language: Norwegian, tone: dry, format: short}
workDir: &workspace /workspace
discord: {channels: ["#dev"]}
tools:
  - url: http://127.0.0.1:8080
    endpoints:
      - {method: GET, path: /orders, description: List orders}
mcpServers:
  files: {command: mcp-files, args: [--port, "7"], env: {ROOT: *workspace}}
  wiki: {type: http, url: "http://127.0.0.1:8081/mcp", headers: {X-Team: shop}}
x-limits: &limits
  maxTurns: 1
  timeoutMs: 1200000
llm:
  <<: *limits
  provider: claude-tmux
  model: claude-opus-5-5[1m]
  effort: high
  maxTurns: 300
  idleStallMs: 0
  maxRetries: 3
  authMode: subscription
  dailyBudgetUsd: 12.5
  permissionMode: acceptEdits
  passMcpToCli: true
  systemPromptMode: append
  terminal: pty
  command: /opt/claude
  extraArgs: [--add-dir, /data]
  env:
    TEAM: ${USER}
  settings: {cleanupPeriodDays: 30, attribution: {commit: ""}, companyAnnouncements: [Hello], spinnerTipsEnabled: false}
  fallbackProviders: [codex-cli]
  providers:
    local:
      provider: openai-api
      model: qwen
      billing: self-hosted
      temperature: 0.3
      maxTokens: 4096
      baseUrl: http://127.0.0.1:8000/v1
      apiKeyEnv: LOCAL_KEY
    codex-cli:
      model: gpt-6.1-sol
      dangerouslyBypassApprovalsAndSandbox: false
      search: true
      allowGitAndNetwork: true
  fallbackOn: [quota, rate_limit]
  onPartialWork: stop
  deadlineMs: 3600000
  maxBudgetUsd: 0.07
  profiles:
    deep:
      effort: max
      providers:
        codex-cli: {maxTurns: 9}
    plain: {}
  experiment:
    name: effort
    arms: {plain: 3, deep: 0.5}
  escalation:
    - {fromRound: 3, profile: deep}
