use super::*;

fn berlin() -> Calendar {
    Calendar(crate::time::zone("Europe/Berlin").unwrap())
}

#[test]
fn a_month_and_a_day_start_at_the_zones_midnight() {
    let ends = |it: Option<Range<Timestamp>>| it.map(|it| format!("{} {}", it.start, it.end));
    assert_eq!(
        ends(berlin().month("2027-03")).unwrap(),
        "2027-02-28T23:00:00Z 2027-03-31T22:00:00Z"
    );
    assert_eq!(
        ends(berlin().day("2027-03-28")).unwrap(),
        "2027-03-27T23:00:00Z 2027-03-28T22:00:00Z"
    );
    for wrong in ["2027-13", "2027-03-01", "March", ""] {
        assert_eq!(berlin().month(wrong), None, "{wrong}");
    }
}

#[test]
fn a_repeat_keeps_its_day_and_its_time_on_the_clock() {
    let start = "2027-01-31T09:00:00+01:00".parse().unwrap();
    let after = |count| berlin().after(start, count, Period::Month).unwrap().to_string();
    assert_eq!([1, 2].map(after), ["2027-02-28T08:00:00Z", "2027-03-31T07:00:00Z"]);
}
