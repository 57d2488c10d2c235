/** Lines as real projects have them, by the name of their file. A name that is empty stands for a note. */
type Samples = Record<string, string[]>;

const lines = (text: TemplateStringsArray) =>
  (text.raw[0] ?? "")
    .trim()
    .replaceAll("´", "`")
    .replaceAll("¤", "$")
    .split("\n")
    .map((line) => line.replaceAll("⏎", "\n"));

// In the samples § stands for the secret, ⏎ for a line break, ´ for a backtick and ¤ for a dollar sign.

/** Here even a plain word is a secret. */
export const ASSIGNED: Samples = {
  "settings.py": lines`
SECRET_KEY = '§'
EMAIL_HOST_PASSWORD = "§"  # rotated in May
    'PASSWORD': '§',
connect(user="shop", password="§", port=5432)
def connect(host, passwd='§'):
def connect(host, password: str = "§"):
api_key: Optional[str] = "§"
password: SecretStr = SecretStr("§")
SECRET_KEY = os.environ.get("SECRET_KEY", "§")
SECRET_KEY = env("DJANGO_SECRET_KEY", default="§")
password = os.getenv("DB_PASSWORD") or "§"
app.config["JWT_SECRET_KEY"] = "§"
os.environ["OPENAI_API_KEY"] = "§"
app.secret_key = b"§"
DB_PASSWORD = \⏎    "§"
spark.read.option("password", "§")
self._password = """§"""
if password == "§":
conn = psycopg2.connect("host=db user=shop password=§ dbname=shop")
run(["tool", "--password", "§", "--verbose"])
run(["tool", "--api-key=§"])
DATABASE_URL = "postgresql+psycopg://shop:§@db:5432/shop"
# old password: §
user, password = "shop", "§"
password = os.environ.get("PG", "§")
parser.add_argument("--api-key", type=str, default="§")
smtp.login("shop@example.com", "§")
`,
  "client.ts": lines`
const apiKey: string = "§";
private readonly clientSecret = '§';
export const JWT_SECRET = process.env.JWT_SECRET ?? "§";
options.password ??= "§";
<Database password={"§"} />
const secret = process.env["SESSION_SECRET"] || ´§´;
const accessToken =⏎  "§";
createTransport({ auth: { user: "shop", pass: "§" } });
fetch(url, { headers: { "X-Api-Key": "§", accept: "*/*" } });
headers.set("Authorization", "Bearer §");
const body = "{\"user\":\"shop\",\"password\":\"§\"}";
<Login user="shop" password="§" />
const secret = new TextEncoder().encode("§");
`,
  "main.go": lines`
dbPassword := "§"
var apiKey string = "§"
var jwtSecret = []byte("§")
	Password: "§", // no password set
sql.Open("mysql", "shop:§@tcp(db:3306)/shop")
cmd.Env = append(env, "PGPASSWORD=§")
`,
  "Db.java": lines`
private static final String DB_PASSWORD = "§";
source.setPassword("§");
props.put("password", "§");
User.builder().username("shop").password("§").build();
@Value("¤{db.password:§}")
String url = "jdbc:sqlserver://db:1433;databaseName=shop;user=sa;password=§;encrypt=true";
String url = "jdbc:oracle:thin:shop/§@db:1521/shop";
`,
  "Db.cs": lines`
const string ClientSecret = @"§";
public string Password { get; set; } = "§";
new SqlConnection("Data Source=db;Initial Catalog=shop;User ID=sa;Password=§");
new OdbcConnection("Driver={SQL Server};Server=db;Uid=sa;Pwd=§;");
var storage = "DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=§;EndpointSuffix=core.windows.net";
`,
  "main.rs": lines`
const API_KEY: &'static str = "§";
let password = String::from("§");
let secret = env::var("JWT_SECRET").unwrap_or("§".to_string());
`,
  "main.c": lines`
#define WIFI_PASSWORD "§"
static const char password[] = "§";
`,
  "mail.rb": lines`
OPTIONS = { :password => '§', :port => 587 }
config.secret_key_base = "§"
ENV.fetch("SMTP_PASSWORD", "§")
`,
  "config.php": lines`
define( 'DB_PASSWORD', '§' );
¤db_pass = "§";
'password' => env('DB_PASSWORD', '§'),
`,
  "main.tf": lines`
  master_password = "§"
variable "db_password" {⏎  type = string⏎  default = "§"⏎}
`,
  "init.sql": lines`
CREATE USER shop WITH PASSWORD '§';
CREATE USER 'shop'@'%' IDENTIFIED BY '§';
`,
  "appsettings.json": lines`
{ "ClientSecret": "§", "Port": 1 }
{"name": "DB_PASSWORD", "value": "§"}
  "Default": "Host=db;Database=shop;Username=shop;Password=§"
`,
  "docker-compose.yml": lines`
      POSTGRES_PASSWORD: §
      MYSQL_ROOT_PASSWORD: "§" # local
      - RABBITMQ_DEFAULT_PASS=§
      - "GF_SECURITY_ADMIN_PASSWORD=§"
      - REGISTRY_TOKEN=§
      DB_PASSWORD: ¤{DB_PASSWORD:-§}
      BROKER: amqp://shop:§@queue:5672/
    command: redis-server --requirepass §
  - name: DB_PASSWORD⏎    value: §
  - name: API_KEY⏎    value: "§"
  - --client-secret⏎  - §⏎  - --verbose
password: >-⏎  §⏎user: shop
password: &main §
db: { user: shop, password: §, port: 5432 }
`,
  "application.properties": lines`
spring.datasource.password=§
server.ssl.key-store-password = §
mail.password:§
`,
  "service.ini": lines`
password = § ; rotated
aws_secret_access_key=§
requirepass §
Environment="DB_PASSWORD=§"
`,
  "config.toml": lines`
api-key = '§'
db = { user = "shop", password = "§" }
`,
  "web.xml": lines`
<server><username>shop</username><password>§</password></server>
<add key="ApiKey" value="§" />
<property name="hibernate.connection.password">§</property>
<Resource username="shop" password="§" maxIdle="3"/>
<key>APIKey</key>⏎<string>§</string>
<password><![CDATA[§]]></password>
`,
  "deploy.sh": lines`
export DB_PASSWORD=§ && ./serve
PGPASSWORD='§' psql -h db
PGPASSWORD=§ psql -h db
docker run -e MYSQL_ROOT_PASSWORD=§ -d mysql
java -Ddb.password=§ -jar shop.jar
tool --password § --verbose
mysql -u root -p§ shop
sshpass -p '§' ssh shop@db
curl -s -u shop:§ https://shop.example.com
curl -H "Authorization: Basic §" https://shop.example.com
curl "https://shop.example.com/orders?api_key=§&page=2"
: "¤{DB_PASSWORD:=§}"
`,
  Dockerfile: lines`
ENV DB_PASSWORD §
ENV USER=shop API_KEY=§ PORT=1
ARG NPM_TOKEN=§
`,
  "README.md": lines`
´´´yaml⏎password: § # local⏎´´´
- **Password:** ´§´
`,
  "": lines`
Staging password: §
API key: §
Run it with DB_PASSWORD="§" set.
`,
};

/** Here only a word with digits or symbols is one. */
export const LIKELY: Samples = {
  "app.py": lines`
token = "§"
requests.get(url, auth=("shop", "§"))
HTTPBasicAuth("shop", "§")
API_KEYS = ["first", "§"]
SECRET_KEY = (⏎    "§"⏎)
`,
  "": lines`
The staging password is §.
Changed the password to § today.
| password | § |
The password for the admin panel is § until May.
Log in with password: § and change it.
Set API_KEY=§, and restart.
Send Bearer § with it.
curl -H "X-Api-Key: §" https://shop.example.com
`,
};

/** Here only a long random value is one. */
export const POSSIBLE: Samples = {
  "app.py": lines`
MAILGUN_KEY = "§"
API_KEY_WEATHER = "§"
url = "https://maps.example.com/find?key=§&q=1"
CONFIG = """⏎api_key: §⏎"""
`,
};

export const HARMLESS: Samples = {
  "app.py": lines`
password = getpass("Password: ")
password = input("Password: ") or fallback("x")
print("password: " + password + "!")
log.info("token=%s user=%s", token, user)
url = "https://x.example.com/?password=" + quote(password) + "&next=1"
url = f"postgres://{user}:{quote(password)}@{host}/shop"
connect(user=user, password=password2, token=oauth2_token)
api_key = os.environ.get("API_KEY", "")
secret = config.get("auth", "secret")
fields = ["username", "password", "email"]
PASSWORD_FIELD = "pw"
ACCESS_TOKEN = "access_token"
ENV_API_KEY = "SHOP_API_KEY"
SECRET_KEY = 'aws_secret_access_key'
PASSWORD_HASHER = "argon2id"
password = models.CharField("password", max_length=128)
token = "identifier"
eos_token = "<|endoftext|>"
token = r'[^\W\d]\w*'
cache_key = "0cc175b9c0f1b6a831c399e269772661"
key = "fs.s3.cse.enabled"
errors = {"password": "Must have 8 characters", "api_key": "is required"}
secret = get_secret("prod/db")
password: str = Field(min_length=8)
# password: the one that the user typed
hf_tokenizer_configuration_loader = load()
`,
  "form.tsx": lines`
const type = shown ? "password" : "text";
case "password": return "Lock";
if (typeof password === "string") return;
<input type="password" name="password" autoComplete="current-password" />
<label htmlFor="password">Password</label>
<Field label="Password" password={password} secret={a1b2c3} />
const labels = { password: "Password", confirmPassword: "Confirm password", apiKey: "API Key" };
const routes = { resetPassword: "/auth/reset", password: "/account/password" };
const SET_PASSWORD = "auth/setPassword";
enum Grant { Password = "PASSWORD", RefreshToken = "refresh_token" }
const selectors = { password: "#password" };
fetch(url, { credentials: "same-origin", headers: { Authorization: "Bearer " + token } });
headers.Authorization = ´Basic ¤{btoa(´¤{user}:¤{password}´)}´;
const url = ´http://localhost:¤{port}/@vite/client´;
e.keyCode===32?o.key=r.C0.NUL:e.keyCode>=51&&e.password==t.p2;
<Login :password="typed" key="3f2a9c1e8b7d4f6a" />
const TOKEN = "APP_CONFIG2", headerApiKey = "X-Goog-Api-Key";
type Login = { password: string; token: Uint8Array };
const password = useState("");
setPassword("");
// Get an authorization token for the registry, identified by "name".
const colors = { token: "#ddd0c0", auth: ["use_s3_for_logs", "ada@example.com"] };
`,
  "de.json": lines`
{ "password": "Passwort", "newPassword": "Neues Passwort", "secret": "Clé secrète", "apiKey": "密钥" }
{ "pbkdf2-password": "^1.2.1", "js-tokens": "4.0.0", "registry-auth-token": "5.0.2" }
`,
  "rules.php": lines`
'password' => 'required|min:8|confirmed',
'password' => ['required', 'min:8'],
'password' => env('DB_PASSWORD'),
¤dsn = "mysql:host=¤host;dbname=shop;password=¤password";
`,
  "values.yaml": lines`
password: ¤{{ secrets.DB_PASSWORD }}
password: {{ .Values.db.password | quote }}
password: <%= ENV["DB_PASSWORD"] %>
password: !Ref DbPassword
password: *main
password: "%env(DB_PASSWORD)%"
password: ((db_password))
password: ""
password: # set by the operator
password:⏎  type: string
api_key: your-api-key-here
api_key: sk-xxxxxxxxxxxxxxxxxxxxxxxx
existingSecret: shop-db
secretName: tls-2024a
secrets: inherit
id-token: write
automountServiceAccountToken: false
private_key: /etc/ssl/shop.pem
key: ¤{{ runner.os }}-node20-¤{{ hashFiles('bun.lock') }}
- name: DB_PASSWORD⏎  valueFrom:⏎    secretKeyRef:⏎      key: password
- POSTGRES_PASSWORD_FILE=/run/secrets/db
- DB_PASSWORD=¤{DB_PASSWORD:?is required}
secret: arn:aws:secretsmanager:us-west-2:1:secret:shop-a1b2c3
`,
  "deploy.sh": lines`
PASSWORD=¤(openssl rand -hex 32)
PASSWORD="¤(cat "¤file")"
PASSWORD=´cat file´
PASSWORD=¤1
docker run --name mysql -p3306:3306 mysql && mkdir -pv data
read -s -p "Password: " password && echo "done"
echo "Wrong password: try again"
docker login --password-stdin -u "¤USER"
mysql -u root -p shop --port 3306
curl -u "¤USER:¤PASS" -H "Authorization: Bearer ¤TOKEN" https://shop.example.com
`,
  "README.md": lines`
Use postgres://user:password@host/db, or git@example.com:shop/site.git.
The password is stored in the vault, and the secret is base64-encoded.
Options that you pass to ´s3.file(path)´ win.
Pass --password to be asked for it.
Send a Bearer token-based header, as in Authorization: Bearer YOUR_TOKEN.
- ´password´: the password of the account
´´´ts⏎const secret = oauth2Secret⏎´´´
`,
};

/** Characters that look random, and are the same in every run. */
export function noise(seed: string, length: number, alphabet = /[A-Za-z\d]/g): string {
  let made = "";
  for (let round = 0; made.length < length; round++)
    made += (Bun.SHA512.hash(`${seed} ${round}`, "base64").match(alphabet) ?? []).join("");
  return made.slice(0, length);
}

/** A made-up token in each form. A `|` splits each prefix, so that no scanner takes this file for a leak. */
export function makeTokens(seed: string): string[] {
  const alphabets = { a: /[A-Za-z\d]/g, h: /[\da-f]/g, d: /\d/g, u: /[A-Z2-7]/g, l: /[A-Za-z]/g, b: /[\w+/]/g };
  const forms = `gh|p_{a36} gh|s_{a36} github|_pat_{a22}_{a59} gl|pat-{a20} gl|pat-{a27}.01.{h9} AK|IA{u16} AS|IA{u16}
    xo|xb-{d12}-{d13}-{a24} xa|pp-1-{u11}-{d13}-{h64} sk|_live_{a24} rk|_live_{a99} wh|sec_{a32} sk|-ant-api03-{a93}AA
    sk|-proj-{a74}T3Bl|bkFJ{a74} sk|-{a20}T3Bl|bkFJ{a20} sk|-or-v1-{h64} AI|zaSy{a33} GOC|SPX-{a28} ya|29.{a120}
    np|m_{a36} py|pi-AgEI{a150} gs|k_{a52} h|f_{l34} lin|_api_{a40} nt|n_{d11}{a35} S|G.{a22}.{a43} sh|pat_{h32}
    gl|c_{b60} gl|sa_{a32}_{h8} op|s_ey{a200}fQ hv|s.{a95} vc|p_{a24} da|pi{h32} dckr|_pat_{a27} fi|gd_{a40}
    cf|ut_{a40}{h8} ts|key-auth-{a12}-{a32} {d10}:A|A{a33} ey|JhbGciOiJIUzI1NiJ9.ey|J{a40}.{a43}`;
  const fill = (part: string, kind: keyof typeof alphabets, length: string, at: number) =>
    noise(`${seed} ${part} ${at}`, Number(length), alphabets[kind]);
  return forms
    .replace(/\{(\w)(\d+)\}/g, fill)
    .replaceAll("|", "")
    .split(/\s+/);
}
