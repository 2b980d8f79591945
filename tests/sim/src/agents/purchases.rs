//! The ways in which agents go about buying.

use errors_core::Effect;
use futures::future::{join, join_all};

use super::{Agent, Order, Tool};
use crate::money::Coin;
use crate::network::{HOSTS, SHELVES, item};
use crate::rules::MOST_PURCHASE_STEPS;

impl Agent<'_> {
    pub(super) async fn shop(self, errand: u64) {
        let order = self.authorization(errand);
        match self.world.dice.roll(1..=8) {
            1..=3 => self.buy(&order).await,
            4 => self.buy_in_parallel(&order).await,
            5 => self.buy_twins(order).await,
            6 => self.buy_under_two_keys(&order).await,
            _ => self.buy_and_plan_again(&order).await,
        }
    }

    fn authorization(self, errand: u64) -> Order {
        let dice = &self.world.dice;
        let steps = dice.roll(1..=MOST_PURCHASE_STEPS);
        // Agents ask for the same items as each other, and each pays for its own.
        let path = item(&format!("item{errand}"), steps, dice.pick(&SHELVES));
        Order {
            key: format!("key{errand}"),
            amount: Coin::Usdc.steps(steps + dice.roll(0..=2)),
            recipient: self.world.chain.seller.address(),
            item: Some((dice.pick(&HOSTS), path)),
            reference: None,
            execute_at: None,
            defers: false,
            allow_duplicate: false,
        }
    }

    /// Repeats the call until it has the content, and sometimes once more.
    async fn buy(self, order: &Order) {
        let dice = &self.world.dice;
        for _ in 0..dice.roll(2..=5) {
            let answer = self.call(Tool::Fetch, order).await;
            if answer.is_some_and(|answer| answer.content.is_some()) && !dice.one_in(3) {
                break;
            }
            self.pause(dice.pick(&[100, 3_000, 15_000])).await;
        }
    }

    async fn buy_in_parallel(self, order: &Order) {
        let call = |_| async move {
            self.pause(200).await;
            self.buy(order).await;
        };
        join_all((0..2).map(call)).await;
    }

    /// Two equal purchases that are both wanted, at once, so that they share a blockhash.
    async fn buy_twins(self, order: Order) {
        let first = Order { allow_duplicate: true, ..order };
        join(self.buy(&first), self.buy(&first.under_a_new_key())).await;
    }

    /// Loses track of its key while the first call may still be running.
    async fn buy_under_two_keys(self, order: &Order) {
        let again = async {
            self.pause(self.world.dice.pick(&[100, 3_000])).await;
            self.buy(&order.under_a_new_key()).await;
        };
        join(self.call(Tool::Fetch, order), again).await;
    }

    /// Takes a new key whenever it has no content, whatever it was told of its money.
    async fn buy_and_plan_again(self, order: &Order) {
        let mut order = order.clone();
        for _ in 0..3 {
            let Some(answer) = self.call(Tool::Fetch, &order).await else { continue };
            if answer.content.is_some() {
                break;
            }
            if let (Effect::Unknown, Some(session)) = (answer.effect, answer.own_session()) {
                self.call(Tool::Verify(session), &order).await;
            }
            self.pause(self.world.dice.pick(&[100, 3_000, 15_000])).await;
            order = order.under_a_new_key();
        }
    }
}
