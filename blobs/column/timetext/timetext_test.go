package timetext

import (
	"strings"
	"testing"
	"time"
)

// spell gives "" for text that was not read.
func spell(m Moment, ok bool) string {
	if !ok {
		return ""
	}
	return time.UnixMicro(m.Microseconds()).UTC().Format("2006-01-02 15:04:05.999999")
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"2024/1/5": "2024-01-05 00:00:00", "2024-02-29T5:6:7.1234567Z": "2024-02-29 05:06:07.123456", "2024-01-31 24:00": "2024-02-01 00:00:00",
		"2024-01-01 00:30 +01:00": "2023-12-31 23:30:00", "2024-01-01 -0230": "2024-01-01 02:30:00",
		"2023-02-29": "", "2024-01-31 24:01": "", "2024-01-31 10": "", "Jan 5 2024": "", "2024-01-31 10:00 CST": "", "": "",
	} {
		if got := spell(Parse(text)); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestParseFormat(t *testing.T) {
	for _, c := range [][3]string{
		{"Fri 5 sept  24 12:02 AM", "%a %-d %b %y %I:%M %p", "2024-09-05 00:02:00"}, {"2024 366", "%Y %j", "2024-12-31 00:00:00"},
		{"5MarT7%", "%d%bT%H%%", "1900-03-05 07:00:00"}, {"24-01-05 01:02:03+01", "%F %T%z", "0024-01-05 00:02:03"},
		{"2023 366", "%Y %j", ""}, {"2024-01-05 10:00", "%F", ""}, {"13 pm", "%I %p", ""},
	} {
		if m, ok, err := ParseFormat(c[0], c[1]); err != nil || spell(m, ok) != c[2] {
			t.Errorf("%q by %q: got %q, %v", c[0], c[1], spell(m, ok), err)
		}
	}
	if _, _, err := ParseFormat("x", "%Y %-Q"); err == nil || !strings.Contains(err.Error(), `"%-Q"`) {
		t.Errorf("an unknown field gave %v", err)
	}
}

func TestGuess(t *testing.T) {
	for _, c := range []struct {
		text, format string
		order        Order
		want         string
	}{
		{"Tue, 5th March 2024 7:08 PM GMT+1", "", UnknownOrder, "2024-03-05 18:08:00"}, {"05/Mar/2024:07:08:09 -0100", "", UnknownOrder, "2024-03-05 08:08:09"},
		{"01/02/2024", "", UnknownOrder, ""}, {"02/02/2024", "", UnknownOrder, "2024-02-02 00:00:00"},
		{"01/02/24", "", DayFirst, "2024-02-01 00:00:00"}, {"01/02/69", "", MonthFirst, "1969-01-02 00:00:00"},
		{"1.2.10", "", DayFirst, ""}, {"12-01-15", "", DayFirst, ""}, {"Marching 5 2024", "", DayFirst, ""},
		{"20240131 10:00", "%Y%m%d", UnknownOrder, "2024-01-31 10:00:00"}, {"31/01/24", "%d/%m/%Y", DayFirst, "2024-01-31 00:00:00"},
	} {
		if got := spell(Guess(c.text, c.format, c.order)); got != c.want {
			t.Errorf("%q by %q: got %q, want %q", c.text, c.format, got, c.want)
		}
	}
}
