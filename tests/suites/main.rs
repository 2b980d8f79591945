//! What users of the `bursar` binary can rely on, one topic a module.

#![cfg(test)]

mod agents;
mod approvals;
mod bad_input;
mod books;
mod budgets;
mod chains;
mod clock;
mod commands;
mod console;
mod controls;
mod duplicates;
mod formats;
mod going_live;
mod hosts;
mod http;
mod importing;
mod keys;
mod large_input;
mod limits;
mod load;
mod logs;
mod manual;
mod mcp_client;
mod monitoring;
mod narrowed_tools;
mod node;
mod operating;
mod paying;
mod payouts;
mod policy;
mod policy_file;
mod processes;
mod protocol;
mod proxies;
mod purchases;
mod recovering;
mod reloading;
mod restrictions;
mod results;
mod sessions;
mod state_folder;
mod steps;
mod tool_files;
mod trust;
mod wallets;
mod webhooks;

/// A policy whose one budget is called `budget`.
const TEN_USDC_A_DAY: &str = "limits:\n  - {name: budget, max: 10 USDC, window: 24h}\n";
