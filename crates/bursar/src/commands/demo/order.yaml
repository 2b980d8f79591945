description: Buy a forecast, and then pay the vendor for a report on it.
executor_id: steps
config:
  steps:
    - id: forecast
      tool: x402_fetch
      with: {url: "https://seller.sandbox.test/forecast"}
    - id: pay
      tool: pay_vendor
      with: {amount: "{fee}", purpose: "A report on {steps.forecast.body.place}"}
  result: {bought: "{steps.forecast.payment.amount}", paid: "{steps.pay.amount}", purpose: "{steps.pay.purpose}"}
parameters:
  - {name: fee, type: string, required: true}
