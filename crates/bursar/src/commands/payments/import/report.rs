//! What an import says: its figures, each row that needs attention by its line, and what to do next.

use std::process::ExitCode;

use errors_core::{Result, printable};
use policy::Timestamp;
use serde_json::{Value, json};

use super::sheet::Sheet;
use crate::advice::Commands;
use crate::commands::exit_status;
use crate::terminal::{GREEN, RED, YELLOW, complain, count, say, say_outcome};

pub(super) fn print(
    outcome: Result<Value>,
    sheet: &Sheet,
    commands: &Commands,
    json: bool,
) -> anyhow::Result<ExitCode> {
    let outcome = match outcome {
        Ok(mut result) => {
            for name in ["attention", "paid_earlier"] {
                if let Some(rows) = result.get_mut(name) {
                    *rows = by_line(rows, sheet);
                }
            }
            Ok(result)
        }
        Err(error) => match error.details.get("rows").map(|rows| by_line(rows, sheet)) {
            Some(rows) => Err(error.with_detail("rows", rows)),
            None => return Err(error.into()),
        },
    };
    let status = exit_status(outcome.as_ref().is_ok_and(is_success));
    match outcome {
        outcome if json => say_outcome(outcome)?,
        Ok(result) => say(&text(&result, sheet, commands))?,
        Err(error) => complain(&format!(
            "error: {}\n{}\nCorrect the file and import it again, or add --skip-bad-rows to pay the others.",
            error.message,
            lines(error.details.get("rows").unwrap_or(&Value::Null)).join("\n"),
        )),
    }
    Ok(status)
}

fn is_success(result: &Value) -> bool {
    let number = |name: &str| result["counts"][name].as_u64().unwrap_or(0);
    (result["dry_run"] == true
        && (result["shortfall"].is_null() || result["decision"] == "approve"))
        || number("settled") + number("pending_approval") + number("skipped") == number("rows")
}

/// `mistakes` with the line of each. Those of how a row is written replace the one about its amount.
fn by_line(mistakes: &Value, sheet: &Sheet) -> Value {
    let with_line = items(mistakes).flat_map(|mistake| {
        let place =
            mistake["row"].as_u64().and_then(|number| usize::try_from(number).ok()?.checked_sub(1));
        let (row, mut mistake) = (place.and_then(|place| sheet.rows.get(place)), mistake.clone());
        mistake["line"] = json!(row.map(|it| it.line));
        match row.filter(|it| mistake["field"] == "amount" && !it.mistakes.is_empty()) {
            None => vec![mistake],
            Some(row) => Vec::from_iter(row.mistakes.iter().map(|error| {
                let mut own = mistake.clone();
                (own["field"], own["error"]) = (Value::Null, json!(error));
                own
            })),
        }
    });
    with_line.collect()
}

fn lines(mistakes: &Value) -> Vec<String> {
    let line = |it: &Value| {
        let field = it["field"].as_str().map(|name| format!("`{name}` ")).unwrap_or_default();
        let status = it["status"].as_str().map(|status| format!(", {status}")).unwrap_or_default();
        format!(
            "  line {} (row {}{status}): {}",
            it["line"],
            it["row"],
            printable(&format!("{field}{}", words(&it["error"])))
        )
    };
    items(mistakes).map(line).collect()
}

fn text(result: &Value, sheet: &Sheet, commands: &Commands) -> String {
    let mut said =
        if result["dry_run"] == true { of_trial(result) } else { of_batch(result, commands) };
    let attention = lines(&result["attention"]);
    if !attention.is_empty() {
        said.push(format!("{RED}Not paid:{RED:#}"));
        said.extend(attention);
        said.extend(result["more_attention"].as_u64().map(|more| format!("  and {more} more")));
    }
    if !sheet.other_columns.is_empty() {
        said.push(format!("Kept as metadata: {}.", printable(&sheet.other_columns.join(", "))));
    }
    said.join("\n")
}

fn of_trial(result: &Value) -> Vec<String> {
    let (new, total) = (rows(result, "new"), total(&result["totals"]["requested"]));
    let mut said = vec![format!("Nothing was paid. An import would pay {new}, for {total}.")];
    said.extend(
        result["most_fees_and_rent"]
            .as_str()
            .map(|it| format!("Fees and rent would take at most {it}.")),
    );
    said.extend(
        items(&result["approval"]["rules"])
            .map(|it| format!("It would wait for approval, because {}.", words(&it["reason"]))),
    );
    said.extend(
        result["shortfall"].as_str().map(|it| format!("{YELLOW}The wallet lacks {it}.{YELLOW:#}")),
    );
    said.extend(earlier(result, "earlier"));
    said
}

fn of_batch(result: &Value, commands: &Commands) -> Vec<String> {
    let (id, status) = (words(&result["batch_id"]), words(&result["status"]));
    let number = |name: &str| result["counts"][name].as_u64().unwrap_or(0);
    let colour = if status == "settled" { GREEN } else { YELLOW };
    let settled = number("settled") - number("paid_earlier");
    let worth = match settled {
        0 => String::new(),
        _ => format!(", for {}", total(&result["totals"]["paid"])),
    };
    let mut said = vec![format!(
        "{id}: {colour}{status}{colour:#}. It has paid {settled} of {}{worth}.",
        rows(result, "rows")
    )];
    if result["replayed"] == true {
        said.push("This file was imported before, and no row is paid twice.".to_owned());
    }
    said.extend(
        result["totals"]
            .get("refunded")
            .map(|it| format!("{} has been refunded since.", total(it))),
    );
    said.extend(earlier(result, "paid_earlier"));
    if number("cancelled") + number("rejected") > 0 {
        said.push("To ask again for the rows that were cancelled or rejected, give the import another --purpose.".to_owned());
    }
    if let Some(token) = result["approval_token"].as_str() {
        said.extend(
            items(&result["approval"]["rules"])
                .map(|it| format!("It waits for approval, because {}.", words(&it["reason"]))),
        );
        said.push(format!("All its rows come to {}.", total(&result["totals"]["requested"])));
        said.push(format!(
            "To decide:\n  {}\n  {}\nA running server then pays it. Without one, import the file again.",
            commands.line("approvals"),
            commands.line(&format!("approve {token} --as NAME")),
        ));
    }
    said.extend(
        result["obstacle"]["message"]
            .as_str()
            .map(|it| format!("{RED}It stopped:{RED:#} {}", printable(it))),
    );
    if ["ready", "submitted", "failed", "expired"].iter().any(|it| result["counts"][it].is_u64()) {
        said.push(format!(
            "Import the file again to go on. To see each row:\n  {}",
            commands.line(&format!("payments list --batch {id}"))
        ));
    }
    said
}

fn earlier(result: &Value, name: &str) -> Option<String> {
    result["counts"][name].as_u64().filter(|count| *count > 0)?;
    let line = |it: &Value| {
        let at = it["settled_at"]
            .as_i64()
            .map(|at| format!(" at {}", Timestamp::from_millis(at).to_rfc3339()));
        format!(
            "\n  line {}: {} in {}{}",
            it["line"],
            words(&it["amount"]),
            words(&it["session_id"]),
            at.unwrap_or_default()
        )
    };
    Some(format!(
        "{YELLOW}An earlier import has paid {} of these,{YELLOW:#} and no row is paid twice. If one is owed again, give it a new reference.{}",
        rows(result, name),
        String::from_iter(items(&result["paid_earlier"]).map(line))
    ))
}

fn rows(result: &Value, name: &str) -> String {
    count(result["counts"][name].as_u64().and_then(|it| it.try_into().ok()).unwrap_or(0), "row")
}

fn total(by_symbol: &Value) -> String {
    let amounts =
        Vec::from_iter(by_symbol.as_object().into_iter().flat_map(|it| it.values()).map(words));
    if amounts.is_empty() { "nothing".to_owned() } else { amounts.join(" and ") }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
