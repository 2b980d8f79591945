description: Buy a forecast, and tip the vendor for each day of light cloud.
executor_id: steps
config:
  steps:
    - {id: forecast, tool: buy_forecast}
    - id: tips
      tool: pay_vendor
      for_each: "{steps.forecast.body.days}"
      max_items: 7
      if: {value: "{item.sky}", equals: light cloud}
      with: {amount: "{tip}", reference: "{idempotency_key} day {index}"}
  result: {place: "{steps.forecast.body.place}", tips: "{steps.tips}"}
parameters:
  - {name: tip, type: string, default: 0.1 USDC}
  - {name: idempotency_key, type: string, required: true}
