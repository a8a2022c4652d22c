package redact

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCommandsTakePasswords(t *testing.T) {
	// Each «secret» is to be masked, and nothing else.
	for _, line := range []string{
		`mysql -u root -p«pw1» shop`,
		`docker exec db /usr/bin/mysqldump -h db -P3306 -p«'two words'» shop | gzip`,
		"mariadb -u root \\\n  -p«pw1»",
		`sshpass -p «pw1» ssh -p 2222 host`,
		`docker login -u bot -p «"pw 1"» registry.example && docker run -p 80:80 web`,
		`redis-cli -h cache -a «pw1» ping`,
		`mongosh -u app -p «pw1»`,
		`ldapsearch -x -w «pw1» -b dc=example`,
		`sqlcmd -U sa -P «pw1»`,
		`unzip -P «pw1» a.zip`,
		`htpasswd -cb users bob «pw1»`,
		`smbclient //host/share -U bob%«pw1»`,
		`curl -su bot:«pw1» https://example.com`,
		`http -a bot:«pw1» example.com`,
		`wget --http-password=«pw1» x; tool --password «'two words'» --verbose`,
		`openssl enc -pass pass:«pw1»`,
		`PGPASSWORD=«pw1» psql; MYSQL_PWD=«'a b'» mysql`,
		`psql -c "ALTER USER bob WITH PASSWORD «'pw 1'»"`,
		`curl -H 'Authorization: «pw1»' -H "X-Api-Key:«pw2»" -H 'Cookie: «a=1; b=2»' -H 'Authorization: Basic «YTpi»' x`,
		`{"command":"mysql -p«pw1»"}`,
		`curl 'https://example.com/a?page=2&sig=«abcdef123456»&x=1'`,
		`mysql -p«'cut in the mi…»`,

		`mysql -u root -p shop; mysql -p"$DB" x; mysql -p$DB; mkdir -pv a`,
		`find /var/lib/mysql -print; docker run -p 6379:6379 redis; ls -a src`,
		`redis-cli ping && git commit -a -m fix; ssh -p 22 host; unzip -p a.zip b`,
		`docker login -u bot --password-stdin <file; psql --no-password shop`,
		`pass --password to log in, or the --password option.`,
		`PWD=/work OLDPWD=/ BYPASS=all USE_PASSWORD=true DB_PASSWORD=$SAVED make`,
		`curl -H "Authorization: Bearer $TOKEN" -H 'Accept: text/plain' 'https://example.com/?key=name'`,
	} {
		var text, want strings.Builder
		for part := range strings.SplitSeq(line, "»") {
			plain, secret, hasSecret := strings.Cut(part, "«")
			text.WriteString(plain + secret)
			want.WriteString(plain)
			if hasSecret {
				want.WriteString(Mask)
			}
		}
		var r Redactor
		once := r.Text(text.String())
		if diff := cmp.Diff([]string{want.String(), want.String()}, []string{once, r.Text(once)}); diff != "" {
			t.Errorf("masked once and twice (-want +got):\n%s", diff)
		}
	}
}

func TestLearnArgs(t *testing.T) {
	for line, want := range map[string][]string{
		"server|postgres://app:p%40ss-w0rd@db/shop?sslmode=disabled":      {"p%40ss-w0rd", "p@ss-w0rd"},
		"server|--url=https://h/mcp?apiKey=in-the-query&team=engineering": {"in-the-query"},
		"server|jdbc:sqlserver://db;user=somebody;password=in-a-field":    {"in-a-field"},
		"server|https://a-token-in-the-users-place@h/repo":                {"a-token-in-the-users-place"},
		"server|--access-token|after-a-flag|--api-key=in-a-flag":          {"after-a-flag", "in-a-flag"},
		"docker|run|-e|GH_TOKEN=in-a-pair|--env=DB_PASS=in-two-pairs":     {"in-a-pair", "in-two-pairs"},
		"remote|--header|Authorization: Bearer in-a-header":               {"Bearer in-a-header", "in-a-header"},
		"sh|-c|exec redis-cli -a in-a-command":                            {"in-a-command"},

		"server|postgres://postgres:postgres@db|mysql://root:password@db|ssh://deployment@h":                  nil,
		"server|--sort-key|created_at|--token-limit|100000000|--key|/etc/tls/key.pem|--auth|interactive":      nil,
		"server|--no-token|workspace|--password-file=/run/password|-e|GH_TOKEN|--token|--verbose-and-lengthy": nil,
	} {
		var r Redactor
		r.LearnArgs(strings.Split(line, "|"))
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(r.Values()))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", line, diff)
		}
	}
}

func BenchmarkExcerptOfACommand(b *testing.B) {
	var r Redactor
	for b.Loop() {
		r.Excerpt("cd /work/shop && go test ./internal/cart -run TestTotal -count=1 2>&1 | tail -20", 200)
	}
}
