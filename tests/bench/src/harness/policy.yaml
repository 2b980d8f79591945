limits:
  - max: 100 USDC
  - max: 40000 USDC
    window: 24h
  - max: 40000 USDC
    window: month
    each: agent
fees: {max: 50 SOL, window: 24h}
hosts: {allow: ["127.0.0.1"]}
rate_limits: {payments: 100000/s, tool_calls: 10000000/min}
