"""Made-up credentials, assembled at run time so that no file holds one.

In a template, `<a36>` is 36 random characters of a class. A named kind is `NAME=template`.
"""

import random
import re
import string
from functools import partial

_CLASSES = {
    "a": string.ascii_letters + string.digits,
    "l": string.ascii_lowercase + string.digits,
    "c": string.ascii_uppercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
    "u": string.ascii_letters + string.digits + "_-",
    "b": string.ascii_letters + string.digits + "+/",
}
_PART = re.compile(r"<([a-z])(\d+)>")
_TABLE = """
anthropic-admin-api-key sk-ant-admin01-<u93>AA; anthropic-oauth-token sk-ant-oat01-<u93>AA
anthropic-api-key sk-ant-api03-<u93>AA; openai-api-key sk-proj-<u74>T3BlbkFJ<u74>
openrouter-api-key sk-or-v1-<h64>; langfuse-secret-key sk-lf-<uuid>; deepseek-api-key sk-<h32>
huggingface-access-token hf_<a34>; huggingface-organization-api-token api_org_<a34>
groq-api-key gsk_<a52>; xai-api-key xai-<a80>; perplexity-api-key pplx-<a48>
replicate-api-token r8_<a37>; cerebras-api-key csk-<l48>; nvidia-api-key nvapi-<u64>
pinecone-api-key pcsk_<a6>_<a63>; langsmith-api-key lsv2_pt_<h32>_<h10>
tavily-api-key tvly-dev-<a32>; firecrawl-api-key fc-<h32>
aws-amazon-bedrock-api-key-long-lived ABSK<b128>
aws-amazon-bedrock-api-key-short-lived bedrock-api-key-<b300>
aws-access-token AKIA<c16>; aws-appsync-api-key da2-<l26>; gcp-api-key AIzaSy<u33>
google-oauth-client-secret GOCSPX-<u28>; google-oauth-access-token ya29.<u160>
google-oauth-refresh-token 1//0<u99>; firebase-messaging-key AAAA<a7>:APA91b<u134>
azure-ad-client-secret <a3>8Q~<a34>; azure-storage-account-key AccountKey=<b86>==
azure-shared-access-key SharedAccessKey=<b43>=; azure-devops-pat <a52>JQQJ99<a18>AZDO<a4>
alibaba-access-key-id LTAI<a20>; tencent-cloud-secret-id AKID<a32>; yandex-api-key AQVN<u36>
digitalocean-pat dop_v1_<h64>; digitalocean-access-token doo_v1_<h64>
digitalocean-refresh-token dor_v1_<h64>; cloudflare-origin-ca-key v1.0-<h24>-<h146>
heroku-api-key-v2 HRKU-AA<u58>; flyio-access-token fm2_<b200>; netlify-access-token nfp_<a36>
render-api-key rnd_<a28>; scalingo-api-token tk-us-<u48>; openshift-user-token sha256~<u43>
tailscale-key tskey-auth-<a12>-<a32>; defined-networking-api-token dnkey-<c26>-<c52>
pulumi-api-token pul-<h40>; hashicorp-tf-api-token <a14>.atlasv1.<a67>
infracost-api-token ico-<a32>; vault-service-token hvs.<u95>; vault-batch-token hvb.<u140>
doppler-api-token dp.pt.<a43>; doppler-service-token dp.st.dev.<a43>
1password-service-account-token ops_eyJ<b260>; 1password-secret-key A3-<c6>-<c11>-<c5>-<c5>-<c5>
adafruit-api-key aio_<a28>; salesforce-access-token 00D<a12>!AQ<a94>; crates-io-token cio<a32>
twitch-stream-key live_<d9>_<a30>; django-development-key django-insecure-<l20>(#<l28>
laravel-app-key APP_KEY=base64:<b43>=; wordpress-salt NONCE_SALT','<b30>|`<b32>'
new-relic-license-key <h36>NRAL; new-relic-query-key NRIQ-<u32>
age-secret-key AGE-SECRET-KEY-1<c58>; github-pat ghp_<a36>
github-fine-grained-pat github_pat_<a22>_<a59>; github-oauth gho_<a36>
github-app-token ghs_<a36>; github-refresh-token ghr_<a76>
gitlab-pat-routable glpat-<a40>.<l2>.<l9>; gitlab-pat glpat-<u20>
gitlab-cicd-job-token glcbt-<d2>_<u20>; gitlab-deploy-token gldt-<u20>
gitlab-feature-flag-client-token glffct-<u20>; gitlab-feed-token glft-<u20>
gitlab-incoming-mail-token glimt-<l25>; gitlab-kubernetes-agent-token glagent-<u50>
gitlab-oauth-app-secret gloas-<h64>; gitlab-ptt glptt-<h40>; gitlab-rrt GR1348941<u20>
gitlab-runner-authentication-token-routable glrt-t1_<a40>.<l9>
gitlab-runner-authentication-token glrt-<u20>; gitlab-scim-token glsoat-<u20>
atlassian-api-token ATATT3<u177>=<h8>; bitbucket-app-password ATBB<a32>
sourcegraph-access-token sgp_<h16>_<h40>; circleci-token CCIPAT_<a22>_<h40>
buildkite-token bkua_<h40>; harness-api-key pat.<a22>.<h24>.<a20>; sonar-api-token squ_<h40>
npm-access-token npm_<a36>; pypi-upload-token pypi-AgEIcHlwaS5vcmc<u150>
rubygems-api-token rubygems_<h48>; nuget-api-key oy2<l43>; clojars-api-token CLOJARS_<h60>
docker-hub-token dckr_pat_<u27>; artifactory-api-key AKCp<a69>
artifactory-reference-token cmVmd<a59>; databricks-api-token dapi<h32>
planetscale-api-token pscale_tkn_<u43>; planetscale-oauth-token pscale_oauth_<u43>
planetscale-password pscale_pw_<u43>; supabase-access-token sbp_<h40>
supabase-secret-key sb_secret_<a22>_<a8>; neon-api-key napi_<l64>; aiven-password AVNS_<a19>
prefect-api-token pnu_<a36>; grafana-api-key eyJrIjoi<a90>; grafana-cloud-api-token glc_<b90>
grafana-service-account-token glsa_<a32>_<h8>; sentry-user-token sntryu_<h64>
sentry-org-token sntrys_<b120>_<b43>; new-relic-user-api-key NRAK-<c27>
new-relic-insert-key NRII-<a32>; dynatrace-api-token dt0c01.<c24>.<c64>
posthog-personal-api-key phx_<a47>; stripe-access-token sk_live_<a24>
stripe-webhook-secret whsec_<a32>; square-access-token sq0atp-<u22>
square-application-secret sq0csp-<u43>; braintree-access-token access_token$production$<l16>$<h32>
paddle-api-key pdl_live_apikey_<l26>_<a22>_<a3>; plaid-api-token access-production-<uuid>
flutterwave-secret-key FLWSECK_TEST-<h32>-X; shopify-access-token shpat_<h32>
shopify-custom-access-token shpca_<h32>; shopify-private-app-access-token shppa_<h32>
shopify-shared-secret shpss_<h32>; shippo-api-token shippo_live_<h40>
easypost-api-token EZAK<a54>; easypost-test-api-token EZTK<a54>; duffel-api-token duffel_live_<u43>
slack-bot-token xoxb-<d12>-<d13>-<a24>; slack-user-token xoxp-<d12>-<d12>-<d13>-<h32>
slack-app-token xapp-1-A<c10>-<d13>-<h64>; slack-config-access-token xoxe.xoxp-1-<a164>
slack-config-refresh-token xoxe-1-<a146>; slack-legacy-token xoxs-<d10>-<d10>-<d10>-<h24>
slack-legacy-workspace-token xoxa-2-<a32>
slack-webhook-url https://hooks.slack.com/services/T<c10>/B<c10>/<a24>
discord-webhook-url https://discord.com/api/webhooks/<d19>/<u68>
microsoft-teams-webhook https://a.webhook.office.com/webhookb2/<uuid>@<uuid>/IncomingWebhook/<h32>/<uuid>
telegram-bot-api-token <d10>:AA<u33>; twilio-api-key SK<h32>; sendgrid-api-token SG.<u22>.<u43>
sendinblue-api-token xkeysib-<h64>-<a16>; mailchimp-api-key <h32>-us14
mailgun-private-api-token key-<h32>; mailersend-api-token mlsn.<h64>; resend-api-key re_<a8>_<a24>
facebook-page-access-token EAAC<a180>; notion-api-token ntn_<d11><a35>; linear-api-key lin_api_<a40>
figma-access-token figd_<u40>; postman-api-token PMAK-<h24>-<h34>
hubspot-private-app-token pat-na1-<uuid>; contentful-personal-access-token CFPAT-<u43>
typeform-api-token tfp_<a44>_<a14>; readme-api-token rdme_<l70>; frameio-api-token fio-u-<u64>
adobe-client-secret p8e-<a32>; mapbox-api-token sk.eyJ<a70>.<u22>; apify-api-token apify_api_<a36>
dropbox-short-lived-api-token sl.<u136>; maxmind-license-key <a6>_<a29>_mmk
intra42-client-secret s-s4t2ud-<h64>; jwt eyJhbGciOiJIUzI1NiJ9.eyJ<a20>.<u43>
aws-secret-access-key aws_secret_access_key=<b40>; algolia-api-key ALGOLIA_ADMIN_KEY=<h32>
airtable-personnal-access-token AIRTABLE_TOKEN=pat<a14>.<h64>
alibaba-secret-key ALIBABA_SECRET=<a30>; asana-client-secret ASANA_CLIENT_SECRET=<h32>
cloudflare-global-api-key CF_API_KEY=<h37>; cloudflare-api-key CLOUDFLARE_API_TOKEN=<u40>
codecov-access-token CODECOV_TOKEN=<uuid>; cohere-api-token CO_API_KEY=<a40>
confluent-secret-key CONFLUENT_SECRET=<b64>; datadog-access-token DD_API_KEY=<h32>
discord-client-secret DISCORD_SECRET=<u32>; discord-bot-token DISCORD_TOKEN=M<a25>.<u6>.<u38>
facebook-secret FACEBOOK_APP_SECRET=<h32>; fastly-api-token FASTLY_API_TOKEN=<u32>
heroku-api-key HEROKU_API_KEY=<uuid>; hubspot-api-key HUBSPOT_API_KEY=<uuid>
launchdarkly-access-token LD_ACCESS_TOKEN=api-<uuid>; linkedin-client-secret LINKEDIN_SECRET=<a16>
mailgun-signing-key MAILGUN_SIGNING_KEY=<h32>-<h8>-<h8>
mattermost-access-token MATTERMOST_TOKEN=<l26>; mistral-api-key MISTRAL_API_KEY=<a32>
okta-access-token OKTA_API_TOKEN=00<u40>; plaid-secret-key PLAID_SECRET=<h30>
postmark-server-token POSTMARK_SERVER_TOKEN=<uuid>; rapidapi-access-token RAPIDAPI_KEY=<l50>
sentry-access-token SENTRY_AUTH_TOKEN=<h64>; snyk-api-token SNYK_TOKEN=<uuid>
travisci-access-token TRAVIS_TOKEN=<a22>; twilio-auth-token TWILIO_AUTH_TOKEN=<h32>
twitch-api-token TWITCH_SECRET=<l30>; twitter-api-secret TWITTER_API_SECRET=<a50>
twitter-bearer-token TWITTER_BEARER_TOKEN=AAAAAAAAAAAAAAAAAAAAA<a90>
vercel-token VERCEL_TOKEN=<a24>; wandb-api-key WANDB_API_KEY=<h40>
zendesk-secret-key ZENDESK_API_TOKEN=<a40>; ethereum-private-key PRIVATE_KEY=0x<h64>
azure-shared-access-signature ?sp=r&sig=<a20>%2B<a22>%3D
jina-api-key jina_<h32><u28>; elevenlabs-api-key sk_<h48>; fireworks-api-key fw_<a24>
together-api-key tgp_v1_<u43>; llamacloud-api-key llx-<a48>; e2b-api-key e2b_<h40>
runpod-api-key rpa_<a46>; wandb-api-key-v1 wandb_v1_<a27>_<a49>
aws-session-token IQoJb3JpZ2lu<b600>; amazon-mws-token amzn.mws.<uuid>
amazon-client-secret amzn1.oa2-cs.v1.<h64>; azure-service-key <a52>JQQJ99<a26>
vercel-access-token vcp_<a56>; vercel-blob-token vercel_blob_rw_<a16>_<a30>
cloudflare-api-token cfut_<a40><h8>; deno-deploy-token ddp_<a36>
docker-swarm-token SWMTKN-1-<l50>-<l25>; k3s-token K10<h64>::server:<h32>
yandex-oauth-token y0_<u55>; vault-recovery-token hvr.<a24>; buildkite-agent-token bkct_<a70>
bitbucket-http-token BBDC-<b44>; octopus-api-key API-<c30>; dependency-track-api-key odt_<a32>
sourcegraph-license-token slk_<h64>; jsr-token jsrp_<a35>
neon-password npg_<a12>; cockroachdb-api-key CCDB1_<a22>_<a40>
mongodb-atlas-secret mdb_sa_sk_<u40>; confluent-api-secret cflt<b60>
databricks-oauth-secret dose<h32>; xata-api-key xau_<a33>; axiom-token xaat-<uuid>
honeycomb-ingest-key hcaik_<l58>; sentry-app-token sntrya_<h64>; new-relic-admin-key NRAA-<h27>
new-relic-rest-key NRRA-<h42>; mercado-pago-access-token APP_USR-<d16>-<d6>-<h32>-<d9>
pagarme-api-key ak_live_<a30>; xendit-secret-key xnd_production_<a62>
polar-access-token polar_oat_<a43>; woocommerce-consumer-secret cs_<h40>
zapier-webhook-url hooks.zapier.com/hooks/catch/<d7>/<l7>
ifttt-webhook-url maker.ifttt.com/use/<a22>; courier-api-key pk_prod_<c28>
pubnub-secret-key sec-c-<a48>; intercom-access-token dG9rO<b54>=
instagram-access-token IGQV<u160>; notion-legacy-token secret_<a43>
linear-oauth-token lin_oauth_<h64>; clickup-api-token pk_<d8>_<c32>; klaviyo-private-key pk_<h34>
zoho-oauth-token 1000.<h32>.<h32>; segment-api-token sgp_<a64>; teamwork-api-token tkn.v1_<b71>=
nightfall-api-key NF-<a32>; ory-api-key ory_pat_<a32>; stytch-secret secret-live-<u35>=
inngest-signing-key signkey-prod-<h64>; trigger-secret-key tr_prod_<a20>
wakatime-api-key waka_<uuid>; zuplo-api-key zpka_<h32>_<h8>; lichess-token lip_<a20>
nostr-private-key nsec1<l58>; kubernetes-bootstrap-token BOOTSTRAP_TOKEN=<l5>7.<l15>2
vault-legacy-token VAULT_TOKEN=s.<a24>; infura-api-key mainnet.infura.io/v3/<h32>
alchemy-api-key eth-mainnet.g.alchemy.com/v2/<a32>
"""
TEMPLATES = dict(
    entry.replace("<uuid>", "<h8>-<h4>-<h4>-<h4>-<h12>").split()
    for entry in re.split(r"[;\n]", _TABLE.strip())
)


def _fill(chance, most, part):
    return "".join(chance.choices(_CLASSES[part[1]], k=min(int(part[2]), most)))


def made_up(template, seed=0, most=10_000):
    return _PART.sub(partial(_fill, random.Random(f"{template}{seed}"), most), template)


def token(kind="github-pat", seed=0):
    return made_up(TEMPLATES[kind], seed)


def near_miss(kind):
    """The right marks, with every random part cut short."""
    return made_up(TEMPLATES[kind], most=3)


def private_key(label="RSA ", seed=0):
    body = made_up("<b64>\n" * 6, seed)
    return f"-----BEGIN {label}PRIVATE KEY-----\n{body}-----END {label}PRIVATE KEY-----\n"
