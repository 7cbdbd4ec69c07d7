"""Credential formats, as their vendors publish them. Ids equal gitleaks' for the same kind.

In a shape, `A` is a letter or digit, `U` also `_` or `-`, `B` a base64 character, `H` a hex digit,
`L` a small letter or digit and `C` a capital or digit, each before a `{count}`.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

GENERIC = "generic-api-key"
UUID = "H{8}-H{4}-H{4}-H{4}-H{12}"
_CLASSES = {
    "A": "[A-Za-z0-9]",
    "U": "[A-Za-z0-9_-]",
    "B": "[A-Za-z0-9+/]",
    "H": "[0-9a-fA-F]",
    "L": "[a-z0-9]",
    "C": "[A-Z0-9]",
}


@cache
def compiled(shape: str) -> re.Pattern[bytes]:
    spelled_out = re.sub(r"([AUBHLC])(?=\{\d)", lambda found: _CLASSES[found[1]], shape)
    return re.compile(spelled_out.encode())


class Secret(NamedTuple):
    kind: str
    start: int
    end: int


Reader = Callable[[bytes, int, int, bool], Secret | None]
"""Given the data, the place of a mark, and whether doubtful values count."""


class Marked(NamedTuple):
    """Known by a fixed piece of text, its mark. The first row that fits wins."""

    id: str
    marks: str
    """Alternatives, separated by `|`. They are literal and case-sensitive."""
    after: str
    before: str = ""


class Named(NamedTuple):
    """Has no mark, so it is known by the name that it is assigned to."""

    id: str
    name: str
    shape: str


MARKED = tuple(
    Marked(*row)
    for row in (
        # Models
        ("anthropic-admin-api-key", "sk-ant-admin01-", "U{80,120}"),
        ("anthropic-oauth-token", "sk-ant-oat01-|sk-ant-ort01-", "U{60,140}"),
        ("anthropic-api-key", "sk-ant-api", r"\d\d-U{80,120}"),
        ("openai-api-key", "sk-proj-|sk-svcacct-|sk-admin-", "U{40,250}"),
        ("openrouter-api-key", "sk-or-v1-", "H{64}"),
        ("langfuse-secret-key", "sk-lf-", UUID),
        ("openai-api-key", "sk-", "A{48}"),
        ("deepseek-api-key", "sk-", "H{32}"),
        ("huggingface-access-token", "hf_", "A{34}"),
        ("huggingface-organization-api-token", "api_org_", "A{34}"),
        ("groq-api-key", "gsk_", "A{52}"),
        ("xai-api-key", "xai-", "A{80}"),
        ("perplexity-api-key", "pplx-", "A{48}"),
        ("replicate-api-token", "r8_", "A{37}"),
        ("cerebras-api-key", "csk-", "L{48}"),
        ("nvidia-api-key", "nvapi-", "U{60,70}"),
        ("pinecone-api-key", "pcsk_", "A{5,6}_A{60,66}"),
        ("langsmith-api-key", "lsv2_pt_|lsv2_sk_", "H{32}_H{10}"),
        ("tavily-api-key", "tvly-", "(?:dev-|prod-)?A{32}"),
        ("firecrawl-api-key", "fc-", "H{32}"),
        ("aws-amazon-bedrock-api-key-long-lived", "ABSK", "B{109,269}={0,2}"),
        ("aws-amazon-bedrock-api-key-short-lived", "bedrock-api-key-", "B{100,4000}={0,2}"),
        # Clouds and hosting
        ("aws-access-token", "AKIA|ASIA|ABIA|ACCA", "C{16}"),
        ("aws-appsync-api-key", "da2-", "L{26}"),
        ("gcp-api-key", "AIza", "U{35}"),
        ("google-oauth-client-secret", "GOCSPX-", "U{28}"),
        ("google-oauth-access-token", "ya29.", r"(?:c\.)?U{50,2000}"),
        ("google-oauth-refresh-token", "1//0", "U{40,200}"),
        ("firebase-messaging-key", ":APA91b", "U{134}", "AAAAU{7}"),
        ("azure-ad-client-secret", "7Q~|8Q~", r"[\w~.-]{31,34}", r"[\w~.-]{3}"),
        ("azure-storage-account-key", "AccountKey=", "B{86}=="),
        ("azure-shared-access-key", "SharedAccessKey=", "B{43}="),
        ("azure-shared-access-signature", "sig=", "(?:A{1}|%2[BFbf]){43}%3[Dd]"),
        ("azure-devops-pat", "AZDO", "A{4}", "A{52}JQQJ99A{18}"),
        ("alibaba-access-key-id", "LTAI", "A{12,20}"),
        ("tencent-cloud-secret-id", "AKID", "A{32}"),
        ("yandex-api-key", "AQVN", "U{35,38}"),
        ("digitalocean-pat", "dop_v1_", "H{64}"),
        ("digitalocean-access-token", "doo_v1_", "H{64}"),
        ("digitalocean-refresh-token", "dor_v1_", "H{64}"),
        ("cloudflare-origin-ca-key", "v1.0-", "H{24}-H{146}"),
        ("heroku-api-key-v2", "HRKU-", f"U{{60}}|{UUID}"),
        ("flyio-access-token", "fo1_", "U{43}"),
        ("flyio-access-token", "fm1a_|fm1r_|fm2_", "B{100,2000}={0,2}"),
        ("netlify-access-token", "nfp_", "A{36}"),
        ("render-api-key", "rnd_", "A{28}"),
        ("scalingo-api-token", "tk-us-", "U{48}"),
        ("openshift-user-token", "sha256~", "U{43}"),
        ("tailscale-key", "tskey-", "(?:auth|api|client|scim|webhook)-A{8,20}-A{20,64}"),
        ("defined-networking-api-token", "dnkey-", "A{26}-A{52}"),
        ("pulumi-api-token", "pul-", "H{40}"),
        ("hashicorp-tf-api-token", ".atlasv1.", "U{60,70}", "A{14}"),
        ("infracost-api-token", "ico-", "A{32}"),
        # Secret stores
        ("vault-service-token", "hvs.", "U{90,200}|A{24}"),
        ("vault-batch-token", "hvb.", "U{130,400}"),
        ("doppler-api-token", "dp.pt.", "A{40,44}"),
        ("doppler-service-token", "dp.st.|dp.sa.|dp.ct.", r"(?:U{2,35}\.)?A{40,44}"),
        ("1password-service-account-token", "ops_eyJ", "B{200,2000}={0,2}"),
        ("1password-secret-key", "A3-", "C{6}-C{6}-?C{5}-C{5}-C{5}-C{5}"),
        ("age-secret-key", "AGE-SECRET-KEY-1", "C{58}"),
        # Code hosts, CI and registries
        ("github-pat", "ghp_", "A{36}"),
        ("github-fine-grained-pat", "github_pat_", r"\w{82}"),
        ("github-oauth", "gho_", "A{36}"),
        ("github-app-token", "ghu_|ghs_", "A{36}"),
        ("github-refresh-token", "ghr_", "A{36,76}"),
        ("gitlab-pat-routable", "glpat-", r"U{27,300}\.(?:L{2}\.)?L{9}"),
        ("gitlab-pat", "glpat-", "U{20,50}"),
        ("gitlab-cicd-job-token", "glcbt-", "A{1,5}_U{20}"),
        ("gitlab-deploy-token", "gldt-", "U{20}"),
        ("gitlab-feature-flag-client-token", "glffct-", "U{20}"),
        ("gitlab-feed-token", "glft-", "U{20}"),
        ("gitlab-incoming-mail-token", "glimt-", "U{25}"),
        ("gitlab-kubernetes-agent-token", "glagent-", "U{50}"),
        ("gitlab-oauth-app-secret", "gloas-", "U{64}"),
        ("gitlab-ptt", "glptt-", "H{40}"),
        ("gitlab-rrt", "GR1348941", "U{20}"),
        ("gitlab-runner-authentication-token-routable", "glrt-", r"U{27,300}\.(?:L{2}\.)?L{9}"),
        ("gitlab-runner-authentication-token", "glrt-", "U{20,23}"),
        ("gitlab-scim-token", "glsoat-", "U{20}"),
        ("atlassian-api-token", "ATATT3|ATCTT3", r"[\w=-]{150,250}"),
        ("bitbucket-app-password", "ATBB", "A{32}"),
        ("sourcegraph-access-token", "sgp_", "(?:H{16}_|local_)?H{40}"),
        ("circleci-token", "CCIPAT_|CCIPRJ_", "A{22}_H{40}"),
        ("buildkite-token", "bkua_", "H{40}"),
        ("harness-api-key", "pat.|sat.", r"U{22}\.A{24}\.A{20}"),
        ("sonar-api-token", "squ_|sqp_|sqa_", "H{40}"),
        ("npm-access-token", "npm_", "A{36}"),
        ("pypi-upload-token", "pypi-AgE", "U{60,1000}"),
        ("rubygems-api-token", "rubygems_", "H{48}"),
        ("nuget-api-key", "oy2", "L{43}"),
        ("clojars-api-token", "CLOJARS_", "L{60}"),
        ("docker-hub-token", "dckr_pat_|dckr_oat_", "U{27,32}"),
        ("artifactory-api-key", "AKCp", "A{69}"),
        ("artifactory-reference-token", "cmVmd", "A{59}"),
        # Data and monitoring
        ("databricks-api-token", "dapi", r"H{32}(?:-\d)?"),
        ("planetscale-api-token", "pscale_tkn_", "U{32,64}"),
        ("planetscale-oauth-token", "pscale_oauth_", "U{32,64}"),
        ("planetscale-password", "pscale_pw_", "U{32,64}"),
        ("supabase-access-token", "sbp_", "H{40}"),
        ("supabase-secret-key", "sb_secret_", "U{31}"),
        ("neon-api-key", "napi_", "L{64}"),
        ("aiven-password", "AVNS_", "U{19}"),
        ("prefect-api-token", "pnu_|pnb_", "A{36}"),
        ("grafana-api-key", "eyJrIjoi", "B{70,400}={0,2}"),
        ("grafana-cloud-api-token", "glc_", "B{32,400}={0,2}"),
        ("grafana-service-account-token", "glsa_", "A{32}_H{8}"),
        ("sentry-user-token", "sntryu_", "H{64}"),
        ("sentry-org-token", "sntrys_", "B{40,400}={0,2}_B{43}"),
        ("new-relic-user-api-key", "NRAK-", "C{27}"),
        ("new-relic-insert-key", "NRII-", "U{32}"),
        ("dynatrace-api-token", "dt0c01.", r"A{24}\.A{64}"),
        ("posthog-personal-api-key", "phx_", "A{43,48}"),
        # Payments and shops
        ("stripe-access-token", "sk_live_|rk_live_|sk_test_|rk_test_|sk_prod_", "A{20,247}"),
        ("stripe-webhook-secret", "whsec_", "B{32,64}={0,2}"),
        ("square-access-token", "sq0atp-", "U{22}"),
        ("square-access-token", "EAAA", "U{60}"),
        ("square-application-secret", "sq0csp-", "U{43}"),
        ("braintree-access-token", "access_token$production$", r"L{16}\$H{32}"),
        ("paddle-api-key", "pdl_live_apikey_|pdl_sdbx_apikey_", "L{26}_A{22}_A{3}"),
        ("plaid-api-token", "access-production-|access-development-|access-sandbox-", UUID),
        ("flutterwave-secret-key", "FLWSECK-|FLWSECK_TEST-", "H{32}-X"),
        ("shopify-access-token", "shpat_", "H{32}"),
        ("shopify-custom-access-token", "shpca_", "H{32}"),
        ("shopify-private-app-access-token", "shppa_", "H{32}"),
        ("shopify-shared-secret", "shpss_", "H{32}"),
        ("shippo-api-token", "shippo_live_|shippo_test_", "H{40}"),
        ("easypost-api-token", "EZAK", "A{54}"),
        ("easypost-test-api-token", "EZTK", "A{54}"),
        ("duffel-api-token", "duffel_live_|duffel_test_", "U{43}"),
        # Chat and mail
        ("slack-bot-token", "xoxb-", r"\d{8,14}-(?:\d{8,14}-)?A{18,34}"),
        ("slack-user-token", "xoxp-", r"(?:\d{8,14}-){2,3}A{24,34}"),
        ("slack-app-token", "xapp-", r"\d-C{9,13}-\d{10,14}-A{32,64}"),
        ("slack-config-access-token", "xoxe.xoxb-|xoxe.xoxp-", r"\d-A{140,200}"),
        ("slack-config-refresh-token", "xoxe-", r"\d-A{140,200}"),
        ("slack-legacy-token", "xoxs-|xoxo-", r"(?:\d{6,14}-){3}H{10,64}"),
        ("slack-legacy-workspace-token", "xoxa-|xoxr-", r"(?:\d{1,14}-){0,4}A{20,64}"),
        ("slack-webhook-url", "hooks.slack.com/", "[a-z]{8,9}/(?:C{8,20}/){2,3}A{23,32}"),
        ("discord-webhook-url", "discord.com/api/webhooks/", r"\d{17,20}/U{60,68}"),
        ("microsoft-teams-webhook", "webhook.office.com/webhookb2/", r"[\w@/-]{150,250}"),
        ("telegram-bot-api-token", ":AA", "U{33}", r"(?:bot)?\d{8,10}"),
        ("twilio-api-key", "SK", "[0-9a-f]{32}"),
        ("sendgrid-api-token", "SG.", r"U{22}\.U{43}"),
        ("sendinblue-api-token", "xkeysib-|xsmtpsib-", "H{64}-A{16}"),
        ("mailchimp-api-key", "-us", r"\d{1,2}", "H{32}"),
        ("mailgun-private-api-token", "key-", "L{32}"),
        ("mailersend-api-token", "mlsn.", "H{64}"),
        ("resend-api-key", "re_", "A{8}_A{24}"),
        ("facebook-page-access-token", "EAAM|EAAC", "A{100,400}"),
        # Other services
        ("notion-api-token", "ntn_", r"\d{11}A{35}"),
        ("linear-api-key", "lin_api_", "A{40}"),
        ("figma-access-token", "figd_", "U{40}"),
        ("postman-api-token", "PMAK-", "H{24}-H{34}"),
        ("hubspot-private-app-token", "pat-na1-|pat-eu1-", UUID),
        ("contentful-personal-access-token", "CFPAT-", "U{43}"),
        ("typeform-api-token", "tfp_", r"\w{40,60}"),
        ("readme-api-token", "rdme_", "L{70}"),
        ("frameio-api-token", "fio-u-", "U{64}"),
        ("adobe-client-secret", "p8e-", "U{32}"),
        ("mapbox-api-token", "sk.eyJ", r"U{50,300}\.U{22}"),
        ("apify-api-token", "apify_api_", "A{36}"),
        ("dropbox-short-lived-api-token", "sl.", r"(?:u\.)?U{130,2000}"),
        ("maxmind-license-key", "_mmk", "", "A{6}_A{29}"),
        ("intra42-client-secret", "s-s4t2ud-|s-s4t2af-", "H{64}"),
        # Of no one vendor
        ("jwt", "eyJ", r"U{10,2000}+\.eyU{10,16000}+\.U{20,2000}"),
        ("private-key", "Private-Lines: ", r"\d+(?:\s+B{20,64}=*)+"),
        (
            "private-key",
            "-----BEGIN ",
            "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:[^-]|-(?!-)){0,200}?B{40}"
            r"(?!B{0,24}\.\.\.)"  # A sample, cut off within its first line.
            r"(?:(?:[^-]|-(?!-))*+-----END [A-Z0-9 ]{11,40}-----|(?:B{1,}=*|\s+(?=B{16})|\\n)*+)",
        ),
    )
)  # fmt: skip

NAMED = tuple(
    Named(*row)
    for row in (
        ("aws-secret-access-key", "aws.*secret|secret_?access", "B{40}"),
        ("airtable-personnal-access-token", "airtable", r"patA{14}\.H{64}"),
        ("algolia-api-key", "algolia", "H{32}"),
        ("alibaba-secret-key", "alibaba|aliyun", "A{30}"),
        ("asana-client-secret", "asana", "H{32}"),
        ("cloudflare-global-api-key", "cloudflare|^cf_", "H{37}"),
        ("cloudflare-api-key", "cloudflare|^cf_", "U{40}"),
        ("codecov-access-token", "codecov", f"A{{32}}|{UUID}"),
        ("cohere-api-token", "cohere|^co_api", "A{40}"),
        ("confluent-secret-key", "confluent", "B{64}"),
        ("datadog-access-token", "datadog|^dd_", "H{32}|H{40}"),
        ("discord-client-secret", "discord", "U{32}"),
        ("discord-bot-token", "discord|bot", r"U{24,28}\.U{6}\.U{27,38}"),
        ("ethereum-private-key", "private_?key", "0xH{64}"),
        ("facebook-secret", "facebook", "H{32}"),
        ("fastly-api-token", "fastly", "U{32}"),
        ("heroku-api-key", "heroku", UUID),
        ("hubspot-api-key", "hubspot", UUID),
        ("launchdarkly-access-token", "launchdarkly|^ld_", f"(?:api|sdk)-{UUID}"),
        ("linkedin-client-secret", "linkedin", "A{16}"),
        ("mailgun-signing-key", "mailgun", "H{32}-H{8}-H{8}"),
        ("mattermost-access-token", "mattermost", "L{26}"),
        ("mistral-api-key", "mistral", "A{32}"),
        ("okta-access-token", "okta", "00U{40}"),
        ("plaid-secret-key", "plaid", "H{30}"),
        ("postmark-server-token", "postmark", UUID),
        ("rapidapi-access-token", "rapidapi", "A{50}"),
        ("sentry-access-token", "sentry", "H{64}"),
        ("snyk-api-token", "snyk", UUID),
        ("travisci-access-token", "travis", "U{22}"),
        ("twilio-auth-token", "twilio", "H{32}"),
        ("twitch-api-token", "twitch", "L{30}"),
        ("twitter-api-secret", "twitter", "A{50}"),
        ("twitter-bearer-token", "twitter", "AAAAAAAAAAAAAAAAAAAAA[A-Za-z0-9%]{70,110}"),
        ("vercel-token", "vercel", "A{24}"),
        ("wandb-api-key", "wandb", "H{40}"),
        ("zendesk-secret-key", "zendesk", "A{40}"),
    )
)
