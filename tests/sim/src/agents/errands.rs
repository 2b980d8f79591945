//! The ways in which agents go about paying. To add one, write a method and give it odds in
//! [`Agent::work`].

use std::ops::Range;

use errors_core::Effect;
use futures::future::{join, join_all};
use ledger::SessionId;
use policy::Timestamp;
use tokio::time::sleep;
use wallet::Pubkey;

use super::{Agent, Answer, Order, Tool};
use crate::money::Coin;
use crate::rules::MOST_STEPS;
use crate::scenario::Length;

impl Agent<'_> {
    /// Each errand's number gives its key.
    pub(crate) async fn work(self, errands: Range<u64>) {
        let dice = &self.world.dice;
        for errand in errands {
            if self.world.scenario.length == Length::Long && !dice.one_in(16) {
                self.pay_a_little(errand).await;
                continue;
            }
            self.pause(4_000).await;
            if dice.one_in(4) {
                self.shop(errand).await;
                continue;
            }
            let order = self.order(errand);
            match dice.roll(1..=15) {
                1..=3 => self.pay(&order).await,
                4..=5 => self.pay_in_two_steps(&order).await,
                6..=7 => self.pay_in_parallel(&order).await,
                8 => self.pay_twins(order).await,
                9 => self.pay_an_invoice(order).await,
                10 => self.change_the_terms(order).await,
                11 => self.change_its_mind(&order).await,
                12 => self.pay_a_stranger_twice(order).await,
                13..=14 => self.pay_a_batch(order, errand).await,
                _ => self.pay_and_forget(order).await,
            }
        }
    }

    pub(crate) fn order(self, errand: u64) -> Order {
        let (dice, scenario) = (&self.world.dice, &self.world.scenario);
        let steps = if dice.one_in(30) { MOST_STEPS + 1 } else { dice.roll(1..=MOST_STEPS) };
        Order {
            key: format!("key{errand}"),
            amount: dice.pick(&Coin::ALL).steps(steps),
            recipient: dice.pick(if dice.one_in(3) {
                &scenario.strangers
            } else {
                &scenario.known
            }),
            item: None,
            reference: None,
            execute_at: dice.one_in(7).then(|| self.clock().plus(dice.millis(0..=90_000))),
            defers: dice.one_in(10),
            allow_duplicate: false,
        }
    }

    /// The true time, unless a clock that jumped has taken the ledger's past it.
    fn clock(self) -> Timestamp {
        let truth = Timestamp::from_millis(self.world.time.unix_millis().cast_signed());
        self.world.ledger().now().map_or(truth, |now| now.max(truth))
    }

    /// Pays at once, and less than any rule asks an approval for.
    async fn pay_a_little(self, errand: u64) {
        let dice = &self.world.dice;
        let amount = dice.pick(&Coin::ALL).steps(dice.roll(1..=2));
        let order = Order { amount, execute_at: None, defers: false, ..self.order(errand) };
        self.pause(2_000).await;
        self.insist(Tool::Pay, &order).await;
    }

    /// Pays, repeats the call as it should, and sometimes asks what came of it.
    async fn pay(self, order: &Order) {
        let answer = self.insist(Tool::Pay, order).await;
        if let Some(session) = own_session(answer).filter(|_| self.world.dice.one_in(3)) {
            self.pause(10_000).await;
            self.call(Tool::Verify(session), order).await;
        }
    }

    async fn pay_in_two_steps(self, order: &Order) {
        let Some(session) = self.open(order).await else { return };
        let dice = &self.world.dice;
        if dice.one_in(8) {
            // To about the moment when the session expires.
            sleep(self.world.scenario.rules.session_ttl - dice.millis(0..=500)).await;
        }
        self.insist(Tool::Authorize(session.clone()), order).await;
        self.call(if dice.one_in(2) { Tool::Verify(session) } else { Tool::Pay }, order).await;
    }

    async fn pay_in_parallel(self, order: &Order) {
        let call = |_| async move {
            self.pause(200).await;
            self.insist(Tool::Pay, order).await
        };
        join_all((0..self.world.dice.roll(2..=3)).map(call)).await;
    }

    /// Repeats a batch until it is paid or the agent tires of it, sometimes twice at once.
    async fn pay_a_batch(self, order: Order, errand: u64) {
        let dice = &self.world.dice;
        let row = |number| Order {
            key: format!("{}-{number}", order.key),
            amount: dice.pick(&Coin::ALL).steps(dice.roll(1..=3)),
            execute_at: None,
            defers: false,
            ..self.order(errand)
        };
        let rows = Vec::from_iter((0..dice.roll(2..=4)).map(row));
        let whole = Order { execute_at: None, ..order };
        let insist = |_| async {
            for _ in 0..dice.roll(1..=4) {
                self.pause(dice.pick(&[100, 3_000, 15_000])).await;
                let answer = self.call_batch(&whole, &rows).await;
                if answer.is_some_and(|it| it.effect == Effect::Applied) {
                    break;
                }
            }
        };
        join_all((0..dice.roll(1..=2)).map(insist)).await;
    }

    /// Two equal payments that are both owed, at once, so that they share a blockhash.
    async fn pay_twins(self, order: Order) {
        let first = Order { allow_duplicate: true, ..order };
        join(self.pay(&first), self.pay(&first.under_a_new_key())).await;
    }

    /// Both payments hold the rent of one new account, and only the first to land pays it.
    async fn pay_a_stranger_twice(self, order: Order) {
        let recipient = Pubkey::new_from_array(self.world.dice.bytes());
        self.pay_twins(Order { amount: Coin::Usdc.steps(1), recipient, ..order }).await;
    }

    /// Loses track of its key and starts afresh. Only the reference keeps it from paying twice.
    async fn pay_an_invoice(self, order: Order) {
        let reference = Some(format!("{}-{}", self.name, order.key));
        let order = Order { reference, allow_duplicate: true, ..order };
        let again = async {
            self.pause(self.world.dice.pick(&[100, 30_000])).await;
            self.pay(&order.under_a_new_key()).await;
        };
        join(self.call(Tool::Pay, &order), again).await;
    }

    /// Plans again: a smaller amount, under the key that it has used.
    async fn change_the_terms(self, order: Order) {
        self.call(Tool::Pay, &order).await;
        self.pause(5_000).await;
        self.pay(&Order { amount: order.amount.coin.steps(1), ..order }).await;
    }

    /// Cancels, often while it is authorizing or people are approving, or else walks away from the session.
    async fn change_its_mind(self, order: &Order) {
        let Some(session) = self.open(order).await else { return };
        let maybe = |tool| async move {
            self.pause(self.world.dice.pick(&[300, 300, 8_000])).await;
            if !self.world.dice.one_in(3) {
                self.call(tool, order).await;
            }
        };
        join(maybe(Tool::Authorize(session.clone())), maybe(Tool::Cancel(session))).await;
    }

    /// Never repeats a call. Told that nothing moved, it believes that and takes a new key.
    async fn pay_and_forget(self, order: Order) {
        if self.call(Tool::Pay, &order).await.is_some_and(|answer| answer.effect == Effect::None) {
            self.call(Tool::Pay, &order.under_a_new_key()).await;
        }
    }

    async fn open(self, order: &Order) -> Option<SessionId> {
        for _ in 0..3 {
            if let Some(session) = own_session(self.call(Tool::Initialize, order).await) {
                return Some(session);
            }
            self.pause(3_000).await;
        }
        None
    }

    /// Repeats a call until it has paid, or the agent tires of it.
    async fn insist(self, tool: Tool, order: &Order) -> Option<Answer> {
        let mut answer = self.call(tool.clone(), order).await;
        for _ in 0..self.world.dice.roll(1..=3) {
            match answer.as_ref().map(|answer| answer.effect) {
                Some(Effect::Applied) => break,
                Some(Effect::None) if self.world.dice.one_in(3) => break,
                _ => {}
            }
            self.pause(self.world.dice.pick(&[100, 3_000, 15_000])).await;
            answer = self.call(tool.clone(), order).await;
        }
        answer
    }

    pub(crate) async fn pause(self, longest_ms: u64) {
        sleep(self.world.dice.millis(0..=longest_ms)).await;
    }
}

impl Order {
    pub(super) fn under_a_new_key(&self) -> Self {
        Self { key: format!("{}b", self.key), ..self.clone() }
    }
}

fn own_session(answer: Option<Answer>) -> Option<SessionId> {
    answer?.own_session()
}
