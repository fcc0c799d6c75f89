import java.nio.file.*;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.Map;
import javax.net.ssl.*;
import javax.security.auth.Subject;
import javax.security.auth.callback.*;
import javax.security.sasl.*;
import org.infinispan.server.core.security.sasl.SaslAuthenticator;
import org.infinispan.server.core.security.sasl.SubjectSaslServer;
import org.infinispan.server.hotrod.configuration.HotRodServerConfigurationBuilder;
import org.wildfly.security.auth.callback.EvidenceVerifyCallback;
import org.wildfly.security.evidence.PasswordGuessEvidence;
import org.wildfly.security.password.WildFlyElytronPasswordProvider;
import org.wildfly.security.sasl.plain.PlainSaslServerFactory;
import org.wildfly.security.sasl.scram.ScramSaslServerFactory;

/** One account behind Elytron's SASL mechanisms, the ones that Infinispan Server uses, and mutual TLS. */
public class Security {
  static final String[] ALL_MECHANISMS = {"PLAIN", "SCRAM-SHA-1", "SCRAM-SHA-256", "SCRAM-SHA-384", "SCRAM-SHA-512"};
  static final String USERNAME = "river,=";
  static final String PASSWORD = "pässword";

  static HotRodServerConfigurationBuilder withSasl(HotRodServerConfigurationBuilder endpoint, String... mechanisms) {
    java.security.Security.addProvider(WildFlyElytronPasswordProvider.getInstance());
    endpoint.authentication().enable().sasl().serverName("infinispan").addMechanisms(mechanisms)
        .authenticator(new SaslAuthenticator() {
          public SaslServer createSaslServer(String mechanism, java.util.List<java.security.Principal> principals,
              String protocol, String serverName, Map<String, String> properties) throws SaslException {
            SaslServerFactory factory = mechanism.equals("PLAIN") ? new PlainSaslServerFactory() : new ScramSaslServerFactory();
            SaslServer server = factory.createSaslServer(mechanism, protocol, serverName, Map.of(), Security::answer);
            return new SubjectSaslServer(server, principals, null) {
              public Object getNegotiatedProperty(String name) {
                return name.equals(SUBJECT) ? new Subject() : server.getNegotiatedProperty(name);
              }
            };
          }
        });
    return endpoint;
  }

  static void answer(Callback[] callbacks) throws UnsupportedCallbackException, SaslException {
    for (Callback callback : callbacks) {
      if (callback instanceof NameCallback name) {
        if (!USERNAME.equals(name.getDefaultName())) throw new SaslException("No such user");
      } else if (callback instanceof PasswordCallback password) password.setPassword(PASSWORD.toCharArray());
      else if (callback instanceof EvidenceVerifyCallback check) {
        var guess = check.getEvidence(PasswordGuessEvidence.class);
        check.setVerified(PASSWORD.equals(new String(guess.getGuess())));
      } else if (callback instanceof AuthorizeCallback authorize) authorize.setAuthorized(true);
      else throw new UnsupportedCallbackException(callback);
    }
  }

  static HotRodServerConfigurationBuilder withTls(HotRodServerConfigurationBuilder endpoint, Path directory, Path authority)
      throws Exception {
    char[] password = "store".toCharArray();
    KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
    keys.init(KeyStore.getInstance(directory.resolve("server.p12").toFile(), password), password);
    KeyStore trusted = KeyStore.getInstance("PKCS12");
    trusted.load(null);
    trusted.setCertificateEntry("ca", CertificateFactory.getInstance("X.509").generateCertificate(Files.newInputStream(authority)));
    TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
    trust.init(trusted);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
    endpoint.ssl().enable().requireClientAuth(true).sslContext(context);
    return endpoint;
  }
}
