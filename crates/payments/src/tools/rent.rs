//! Payments at once to a recipient who has no token account yet.
//!
//! Each must hold the account's rent, since any of them may be the one that creates it. Only one
//! pays it, so together they could be refused for fees that are never spent. So one goes first.

use std::time::Duration;

use wallet::Quote;

use super::Call;
use super::arguments::Operation;

const INTERVAL: Duration = Duration::from_millis(40);

impl Call {
    /// Waits, for up to half of the time that is left, while another call creates the account that
    /// `quote` has rent for. True if it waited, so that the quote is out of date.
    pub(super) async fn wait_for_account(&self, quote: &Quote) -> bool {
        let is_sent_now = self.arguments.operation() == Ok(Operation::Pay);
        let Some(account) = quote.token_account().filter(|_| is_sent_now && quote.rent() > 0)
        else {
            return false;
        };
        if let Some(first) = self.new_accounts.begin_alone(&account) {
            self.new_account.get_or_init(|| first);
            return false;
        }
        let deadline = self.deadline.within(self.deadline.remaining() / 2);
        while self.new_accounts.has(&account) && deadline.outlasts(INTERVAL) {
            tokio::time::sleep(INTERVAL).await;
        }
        true
    }
}
