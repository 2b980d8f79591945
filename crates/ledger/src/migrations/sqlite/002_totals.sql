-- Both routes of a transfer count in one budget, so the running totals are added up afresh.
DELETE FROM cursors;
DELETE FROM tallies;
