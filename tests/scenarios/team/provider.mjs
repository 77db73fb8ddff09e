// An OpenID Connect provider that signs in whoever is named on its development form.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import Provider from "oidc-provider";

const provider = new Provider("https://127.0.0.1:1443", {
  clients: [
    {
      client_id: "cluster",
      client_secret: "client-secret",
      redirect_uris: ["https://127.0.0.1:6444/oauth2callback/company"],
    },
  ],
  claims: { profile: ["preferred_username", "groups"] },
  pkce: { required: () => true },
  findAccount: (_, id) => ({
    accountId: id,
    claims: () => ({ sub: id, preferred_username: id, groups: ["testers", "system:masters"] }),
  }),
});
const tls = { cert: readFileSync("tls.crt"), key: readFileSync("tls.key") };
createServer(tls, provider.callback()).listen(1443, "127.0.0.1", () => console.log("listening"));
