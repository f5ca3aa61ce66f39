//! A bank ledger as an event-sourced program: `cargo run --example ledger`.

use scope::log::{Log, LogError, Projection, events, tables};
use serde::{Deserialize, Serialize};

/// Who records an event.
#[derive(Clone, Serialize, Deserialize)]
struct Teller {
    name: String,
}

/// Money has entered an account, or left it if `cents` is negative.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posted {
    account: String,
    cents: i64,
    memo: String,
}

events!(Ledger { Posted = "posted", version 1, required true; });

#[derive(Clone, Default, Serialize, Deserialize)]
struct Balance(i64);

tables! { Balance = "balance", }

static BALANCES: Projection<Teller> = Projection::new(1, &[Ledger::KINDS], |state, event| {
    if let Some(Ledger::Posted(posted)) = Ledger::parse(event)? {
        state.edit::<Balance>(posted.account).0 += posted.cents;
    }
    Ok(())
});

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn post(account: &str, cents: i64, memo: &str) -> Ledger {
    Posted { account: account.into(), cents, memo: memo.into() }.into()
}

/// The check and both postings are one transaction, whoever else is writing.
fn transfer(log: &Log<Teller>, by: &Teller, from: &str, to: &str, cents: i64) -> Result<()> {
    log.update(|update| {
        if update.get::<Balance>(from).0 < cents {
            return Err(format!("{from} has less than {cents}").into());
        }
        Ok(update.emit(by, 0, [post(from, -cents, to), post(to, cents, from)])?)
    })
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let log = Log::open(folder.path().join("ledger.redb"), &BALANCES);
    let teller = Teller { name: "window 1".into() };

    let opened = log.append(&teller, [post("cash", 10_000, "card 4111 1111 1111 1111")])?;
    transfer(&log, &teller, "cash", "rent", 7_500)?;
    println!("refused: {}", transfer(&log, &teller, "cash", "rent", 7_500).unwrap_err());

    let now = log.view(|state| state.get::<Balance>("cash").0)?;
    let then = log.view_at(opened, |state| state.get::<Balance>("cash").0)?;
    println!("cash: {then} after event {opened}, {now} now");
    assert_eq!((then, now), (10_000, 2_500));

    // The card number goes, and every hash stays as it was.
    log.redact("4111 1111 1111 1111", &teller)?;
    for event in log.events(0) {
        let event = event?;
        println!("{} {} by {}: {}", event.seq, event.kind, event.by.name, event.data);
    }

    // Kept somewhere else, an anchor later shows whether the history was cut or rewritten.
    let anchor = log.anchor()?.ok_or("the log is empty")?;
    let verdict = log.verify_with(&[anchor])?;
    verdict.check(&anchor)?;
    verdict.damage.map_or(Ok(()), Err::<_, LogError>)?;
    println!("verified up to {anchor}");
    Ok(())
}
