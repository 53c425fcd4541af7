package credential

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
)

func columnsOf(names string, oid uint32) []Column {
	var columns []Column
	for name := range strings.FieldsSeq(names) {
		columns = append(columns, Column{name, oid})
	}
	return columns
}

func TestNames(t *testing.T) {
	const credentials = `password encrypted_password password_digest reset_password_token confirmation_token unlock_token
		otp_secret encrypted_otp_secret_iv otp_backup_codes password_salt api_secret remember_token two_factor_recovery_codes
		secret secret_data credential_data salt registration_token client_secret token_secret user_pass user_activation_key
		passwordHash PasswordHash PASSWORD_HASH passwordhash APIKey apiKey apikey OAuthToken accesstoken api-key Password_2 password2
		pwd rolpassword private_key_pem aws_secret_access_key secret_key_base token_sha256 key_passphrase api_key_b64 pin_digest cvv
		totp_seed otp_seed card_security_code cvc card_cvv2 pin_block ssh_key password_history connection_string ConnectionString
		database_url seed_phrase`
	const others = `password_changed_at reset_password_sent_at password_hint password_policy token_count token_type token_id tokens max_tokens
		secretary secretariat secret_santa_id tokenizer has_password isSecret next_page_token cost_per_token key value hash code data
		public_key foreign_key sort_key idempotency_key api_key_id access_key_id keyword passenger passport boarding_pass compass
		basalt country_code auth_code content_hash pin session_id credential_id footprint id payload
		pin_code seed random_seed ssh_public_key ssh_key_id ssh_key_fingerprint cvv_result security_code avatar_url search_phrase
		connection has_connection_string password_history_length`
	got := Find("users", columnsOf(credentials+" "+others, pgtype.TextOID))
	for name := range strings.FieldsSeq(credentials) {
		if !slices.Contains(got, name) {
			t.Errorf("%s is missed", name)
		}
	}
	for name := range strings.FieldsSeq(others) {
		if slices.Contains(got, name) {
			t.Errorf("%s is taken for a credential", name)
		}
	}
}

func TestTablesAndTypes(t *testing.T) {
	for _, c := range []struct {
		table, columns string
		oid            uint32
		want           string
	}{
		{"authtoken_token", "key created user_id", pgtype.VarcharOID, "key"},
		{"ApiKeys", "id name key_hash", pgtype.TextOID, "key_hash"},
		{"settings", "key value", pgtype.TextOID, ""},
		{"django_session", "session_key session_data expire_date", pgtype.TextOID, "session_key session_data"},
		{"sessions", "id user_id payload", pgtype.TextOID, "id payload"},
		{"sessions", "id session_id landing_page", pgtype.TextOID, ""},
		{"COMPONENT_CONFIG", "NAME VALUE", pgtype.TextOID, "VALUE"},
		{"posts", "secret password", pgtype.BoolOID, ""},
		{"facts", "salt session_key otp has_otp cvv2 password_history", pgtype.Int4OID, "otp cvv2"},
		{"invitations", "id token", pgtype.UUIDOID, "token"},
	} {
		got := strings.Join(Find(c.table, columnsOf(c.columns, c.oid)), " ")
		if got != c.want {
			t.Errorf("%s (%s): got %q, want %q", c.table, c.columns, got, c.want)
		}
	}
}
